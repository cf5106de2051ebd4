"""Plays a plan's cases against the agent, and scores each conversation as production would."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from evalstream.errors import BadInput
from evalstream.llm import Models, Spend
from evalstream.model.batch import BatchPlan, run_id
from evalstream.model.checks import Check, PythonCheck
from evalstream.model.resource import Resource
from evalstream.model.run import RuleResult
from evalstream.model.scenario import Scenario, TestCase
from evalstream.model.transcript import Part, Transcript
from evalstream.scenarios import simulated
from evalstream.scenarios.agents import ChatAgent, PythonAgent
from evalstream.scenarios.asking import Asker
from evalstream.scenarios.conversation import Conversation
from evalstream.scenarios.faults import Broke, Unsafe
from evalstream.scenarios.planning import with_code
from evalstream.scenarios.play import Play
from evalstream.scenarios.processes import MAX_MESSAGE_BYTES
from evalstream.scenarios.progress import RunRecord
from evalstream.scenarios.tools import toolboxes
from evalstream.scoring import Scorer, mask_transcript
from evalstream.scoring.finding import shorten
from evalstream.scoring.judge import Judge
from evalstream.scoring.time_limit import in_daemon_thread
from evalstream.sensitive import Masker
from evalstream.settings import Settings

_MAX_CAUSE = 600


@dataclass
class Means:
    """What a process has once, for all its batches."""

    settings: Settings
    masker: Masker
    models: Models
    judge: Judge


class Runner:
    """`local` is the resource as a file in `folder` has it. `stopped` says why no more runs may start."""

    def __init__(self, plan: BatchPlan, local: Resource, folder: Path, means: Means) -> None:
        self.plan = plan
        self.stopped: str | None = None
        self._means = means
        self._resource, self._spec = resource, spec = with_code(plan, local)
        self._agent = PythonAgent(spec, folder) if spec.python else ChatAgent(spec, folder, resource)
        self._scorer = Scorer(resource, means.masker, folder)
        self._checks = {check.check_id: check for check in resource.checks}
        self._toolboxes = toolboxes(plan, resource)

    async def open(self) -> None:
        """Loads the agent. Raises `BadInput`, having closed, if the batch must not start."""
        try:
            await self._agent.open(dict.fromkeys(self._toolboxes.values()))
        except BaseException as error:
            await self.close()
            if isinstance(error, Broke):
                raise BadInput(self._shown(str(error)), "agent") from None
            raise

    async def close(self) -> None:
        await self._agent.close()

    async def run(self, record: RunRecord, eval_batch_id: str, case: TestCase, repeat: int) -> None:
        """Fills the record in as it goes, so that a run which is cancelled still shows what it spent."""
        started, means = time.monotonic(), self._means
        context = {
            "eval_run_id": run_id(eval_batch_id, record.number), "eval_batch_id": eval_batch_id,
            "version_id": self.plan.version_id, "test_case_id": case.test_case_id, "repeat": repeat,
            "agent_versions": self.plan.agent_versions,
        }  # fmt: skip
        play = Play(
            self._resource, self._spec, self._toolboxes[case.test_case_id], Asker(means.models, record.spends.append),
            means.masker, means.settings.tool_model, context, Conversation(self._spec.node_id or ""),
        )  # fmt: skip
        cause = await self._converse(play, case.scenario)
        transcript = play.conversation.transcript(self._agent.system)
        masked, encoded = mask_transcript(transcript, means.masker)
        if len(encoded) > MAX_MESSAGE_BYTES:
            cause, encoded = cause or f"the conversation is over {MAX_MESSAGE_BYTES // 2**20} MB", b""
        record.transcript = encoded.decode()
        checks = [self._checks[check_id] for check_id in case.check_ids]
        if cause:
            record.results = [RuleResult.of(check, "INFRA", f"The run broke: {cause}") for check in checks]
        else:
            record.results = await self._score(transcript, masked, checks, record.spends)
        record.seconds = time.monotonic() - started

    async def _converse(self, play: Play, scenario: Scenario) -> str | None:
        """The boundary where a run that broke becomes INFRA. Returns the cause, if it did."""
        try:
            await self._agent.get_ready(play)
            for turn in range(scenario.max_turns):
                if (message := await self._next_message(play, scenario, turn)) is None:
                    break
                play.conversation.messages.append([Part(0, "user", message)])
                play.turn_calls = []
                async with asyncio.timeout(self._spec.timeout):
                    await self._agent.turn(play)
        except TimeoutError:
            return f"the agent did not finish its turn within {self._spec.timeout:g} s (`timeout`)"
        except Exception as error:
            cause = self._shown(
                str(error) if isinstance(error, Broke) else f"{type(error).__name__}: {error}"
            )
            self.stopped = cause if isinstance(error, Unsafe) else self.stopped
            return cause
        finally:
            if play.child:
                self._agent.pool.give_back(play.child)
        return None

    async def _next_message(self, play: Play, scenario: Scenario, turn: int) -> str | None:
        fixed, said = scenario.fixed_messages, play.conversation.said
        if turn < len(fixed) or scenario.prompt is None:
            return fixed[turn] if turn < len(fixed) else None
        model = self._means.settings.user_model
        return await simulated.next_message(play.asker, model, scenario.prompt, said(), self._means.masker)

    async def _score(
        self, transcript: Transcript, masked: Transcript, checks: list[Check], spends: list[Spend]
    ) -> list[RuleResult]:
        if any(isinstance(check.check_config, PythonCheck) for check in checks):
            # Not in the executor, where a check that hangs would hold up Ctrl-C and the server's requests.
            scoring, _ = in_daemon_thread(lambda: self._scorer.score(transcript, checks))
            results = await asyncio.wrap_future(scoring)
        else:
            results = self._scorer.score(transcript, checks)
        if judged := [check for check in checks if check.is_judged]:
            answers = iter(await self._means.judge.judge(masked, judged, on_spend=spends.append))
            return [result if result.verdict else next(answers) for result in results]
        return results

    def _shown(self, cause: str) -> str:
        return shorten(self._means.masker.text(cause), _MAX_CAUSE)
