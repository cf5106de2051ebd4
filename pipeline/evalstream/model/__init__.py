"""The words of the product as types. No I/O."""
