"""Coach's proposals."""

from evalstream.model.event import ResourceKey
from evalstream.model.proposal import Proposal
from evalstream.store.conversations import OF_RESOURCE, of
from evalstream.store.database import Database

_WRITTEN = "proposal_id resource_type resource_id eval_run_id eval_batch_id conversation_id proposal"


def insert(db: Database, proposal: Proposal, eval_batch_id: str, conversation_id: str) -> None:
    """It is erased with that batch, and with that production conversation."""
    names = proposal.proposal_id, proposal.resource_type, proposal.resource_id, proposal.eval_run_id
    db.insert(
        "proposal_rows", _WRITTEN, [(*names, eval_batch_id, conversation_id, proposal.model_dump_json())]
    )


def accept(db: Database, proposal_id: str) -> None:
    columns = _WRITTEN.replace(" ", ", ")
    db.command(
        f"""INSERT INTO proposal_rows ({columns}, accepted)
        SELECT {columns}, 1 FROM proposal_rows WHERE proposal_id = {{id:String}} LIMIT 1""",
        id=proposal_id,
    )


def find(db: Database, column: str, value: str) -> list[Proposal]:
    """Newest first."""
    found = []
    for text, accepted in db.query(
        f"SELECT proposal, accepted FROM proposal_rows FINAL WHERE {column} = {{value:String}}", value=value
    ):
        found.append(Proposal.model_validate_json(text))
        found[-1].status = "accepted" if accepted else "proposed"
    return sorted(found, key=lambda proposal: proposal.created_at, reverse=True)


def erase(db: Database, key: ResourceKey, conversation_id: str) -> int:
    where, names = f"{OF_RESOURCE} AND conversation_id = {{id:String}}", of(key) | {"id": conversation_id}
    ((count,),) = db.query(f"SELECT uniqExact(proposal_id) FROM proposal_rows WHERE {where}", **names)
    db.delete("proposal_rows", where, **names)
    return int(count)
