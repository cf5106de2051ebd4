"""An example shop agent and its generated traffic. No conversation here is real."""
