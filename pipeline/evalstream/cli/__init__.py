"""The commands. They translate, and decide nothing."""
