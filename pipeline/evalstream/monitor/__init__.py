"""Production: the two stages, rescoring and investigation. Nothing here knows of Kafka."""
