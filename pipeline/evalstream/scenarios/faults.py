"""How a run breaks. Either is INFRA, with the message as its cause."""


class Broke(Exception):
    """End this run, and go on with the others."""


class Unsafe(Broke):
    """Stop the batch: each further run might have a real effect."""
