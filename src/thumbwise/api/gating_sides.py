"""What BASELINE and CANDIDATE stand for."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from thumbwise.api.hosted import seen_by
from thumbwise.api.models import TRAINING_RUN, resolve_model
from thumbwise.api.training import training_of
from thumbwise.core.digests import digest
from thumbwise.core.errors import InputError, ThumbwiseError
from thumbwise.core.examples import Example
from thumbwise.core.runs import RUN_FILE
from thumbwise.core.sameness import means_nothing_alone, plain_question
from thumbwise.engine import EndpointOptions, Engine
from thumbwise.engine.protocol import GenerationRequest
from thumbwise.evaluate import editions
from thumbwise.evaluate.tasks import Task
from thumbwise.gate.saved import Saved
from thumbwise.gate.sides import Contender, Memory, Prompted, Respondent, Side
from thumbwise.reports.improvement import Trained

if TYPE_CHECKING:
    from thumbwise.api.workspace import Workspace

_RUN_WITH_ANSWERS = re.compile(r"(?:replies|eval)-[0-9a-f]{10}")
_LOG_SUFFIXES = (".jsonl", ".ndjson", ".json", ".gz", ".parquet", ".eval", ".csv", ".xlsx")


def respondent(
    workspace: "Workspace",
    side: Side,
    role: str,
    shared_url: str | None,
    open_engine: Callable[..., Engine],
    memory: Memory,
) -> Respondent:
    """`role` names the variable with the key of the side's own server."""
    logs = [_located(workspace, log) for log in side.logs]
    if not side.base_url and _is_log(side.model):
        if side.system_prompt is not None:
            fix = "Give the model itself, or leave out the system prompt."
            raise ThumbwiseError(f"The {role} is a log, whose system prompt cannot change.", fix)
        saved = Saved([_located(workspace, side.model), *logs])
        return Respondent(Contender(side.model, saved.identity, "log"), None, saved, frozenset())
    url = side.base_url or shared_url
    model = side.model if url else resolve_model(side.model, workspace.path)
    key = f"THUMBWISE_{role.upper()}_API_KEY" if side.base_url else None
    if url:
        # A baseline whose reasoning is cut off would lose to any candidate that has stopped it.
        options = EndpointOptions(probe_kind=True, key_variable=key)
        opener = partial(open_engine, model, base_url=url, endpoint=options)
    else:
        precision, room = workspace.settings.gate.precision, workspace.settings.train.memory_gb
        opener = partial(open_engine, model, precision=precision, memory_gb=room)
    engine = Prompted(opener, memory, side.system_prompt)
    trained, seen = trained_run(workspace, side.model)
    contender = Contender(
        name=side.model,
        identity=editions.present(engine.bare, workspace.runs).identity,
        source="endpoint" if url else "weights",
        run=trained.run if trained else None,
        base_url=url,
        system_prompt=None if side.system_prompt is None else digest(side.system_prompt),
        precision=engine.info.precision,
    )
    seen |= seen_by(workspace.runs, side.model) if url else set()
    return Respondent(contender, engine, Saved(logs), frozenset(seen))


def require_answers(side: Respondent, requests: list[GenerationRequest], tasks: list[Task]) -> None:
    """A log that answers nothing is the wrong file, and says nothing of its model."""
    if not (side.engine or any(side.saved.replies(requests)) or any(map(side.saved.covers, tasks))):
        cause = "it answers nothing that this gate asks."
        fix = "Answer what `thumbwise questions` writes in this workspace, and keep the ids."
        raise InputError(side.contender.name, None, cause, fix)


def given_away(example: Example, plain_prompts: list[str]) -> bool:
    """Whether its question stands in a system prompt, as in a file of corrections."""
    asked = example.context[-1].own_words
    return any(
        plain_question(asked) in prompt and not means_nothing_alone(asked)
        for prompt in plain_prompts
    )


def trained_run(workspace: "Workspace", model: str) -> tuple[Trained | None, set[str]]:
    """With the questions that it saw. A served model may bear the name of its run."""
    run = TRAINING_RUN.search(model)
    known = run and not Path(model).is_dir() and (workspace.runs / run[0] / RUN_FILE).exists()
    return training_of(resolve_model(run[0] if run and known else model, workspace.path))


def _is_log(model: str) -> bool:
    name = Path(model).name.lower()
    return bool(_RUN_WITH_ANSWERS.fullmatch(name)) or name.endswith(_LOG_SUFFIXES)


def _located(workspace: "Workspace", log: str) -> Path:
    is_id = _RUN_WITH_ANSWERS.fullmatch(log) and not Path(log).exists()
    return workspace.runs / log if is_id else Path(log)
