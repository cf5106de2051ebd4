"""The process that runs users' code, one run at a time. It imports little, so that it starts quickly."""
