"""Calling evalstream from a program or a command: a server by its URL, or whoever holds the data folder."""
