"""Static checks of an agent's instructions, skills, wiki and tools. No model is called."""

from evalstream.healthcheck.run import check_folder, check_resource, folder_of
from evalstream.model.healthcheck_report import Finding, Report

__all__ = ["Finding", "Report", "check_folder", "check_resource", "folder_of"]
