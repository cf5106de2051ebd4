"""Kafka: the two Faust apps that feed the stages and own the offsets, and the publisher."""
