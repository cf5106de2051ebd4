"""Static checks of an agent's instructions, skills, wiki and tools. No model is called."""

from evalstream.healthcheck.run import Report, check_folder

__all__ = ["Report", "check_folder"]
