"""The library of resources, checks, dashboards and test sets: its rules, and its YAML."""
