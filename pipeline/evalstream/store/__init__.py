"""All SQL. Each module is the functions for one table, over a `Database`."""
