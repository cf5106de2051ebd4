from tests.support.kafka import kafka

__all__ = ["kafka"]
