"""What Coach proposes for a run. Nothing of it is applied until a person accepts it."""

from datetime import datetime
from typing import Literal

from evalstream.model.base import Strict
from evalstream.model.event import ResourceType
from evalstream.model.scenario import Scenario


class FileEdit(Strict):
    """`path` is relative to the folder of the resource's YAML file."""

    path: str
    old_text: str
    new_text: str


class CaseEdit(Strict):
    """`based_on` is a digest of the case as Coach saw it."""

    scenario: Scenario
    check_ids: list[str]
    based_on: str


class Proposal(Strict):
    """`diff` shows the change, of either kind. `advice` has none: what is to mend is in the agent's code."""

    proposal_id: str
    resource_type: ResourceType
    resource_id: str
    eval_run_id: str
    test_case_id: str | None
    kind: Literal["file", "test_case", "advice"]
    status: Literal["proposed", "accepted"] = "proposed"
    explanation: str
    diff: str = ""
    file_edit: FileEdit | None = None
    case_edit: CaseEdit | None = None
    created_at: datetime
    cost_usd: float
    url: str = ""
