"""The history of promotions, what is served because of it, and the versions' names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal

from thumbwise.core.digests import digest
from thumbwise.core.records import Record

TRIAL_SHARE = 0.1
CURRENT = "thumbwise"
"""The model name by which an app asks the proxy for whatever is served."""

_VERSION = re.compile(r"(?<![a-z0-9])thumbwise-v\d{1,6}-([0-9a-f]{6})(?![a-z0-9])")
_RUN = re.compile(r"(?<![a-z0-9])train-([0-9a-f]{6})[0-9a-f]{4}(?![a-z0-9])")


class Release(Record):
    """One step of the history. A rollback names the version whose step it undid."""

    number: int
    action: Literal["promote", "trial", "rollback"]
    version: str
    run: str
    by: str
    at: datetime
    verdict: str | None = None
    """None if no gate had compared the run with what was served."""
    gate: str | None = None
    forced: bool = False


class Served(Record):
    promoted: Release | None = None
    """None while the model in the settings answers."""
    trial: Release | None = None


def in_force(history: Iterable[Release]) -> list[Release]:
    """The steps that no rollback has undone."""
    steps: list[Release] = []
    for step in history:
        if step.action == "rollback":
            steps.pop()
        else:
            steps.append(step)
    return steps


def served_after(history: Iterable[Release]) -> Served:
    steps = in_force(history)
    promoted = next((step for step in reversed(steps) if step.action == "promote"), None)
    return Served(promoted, steps[-1] if steps and steps[-1].action == "trial" else None)


def spells(history: Sequence[Release]) -> Iterator[tuple[datetime, datetime | None, Served]]:
    """What was served from each step until the next."""
    for count, step in enumerate(history, 1):
        end = history[count].at if count < len(history) else None
        yield step.at, end, served_after(history[:count])


def is_in_trial(trial: Release, user: str | None) -> bool:
    """Each run draws its own tenth, so the same people do not bear every trial."""
    return bool(user) and int(digest(trial.run, user)[:8], 16) < TRIAL_SHARE * 16**8


def version_name(history: Iterable[Release], run: str) -> str:
    """A run keeps its name. The start of its id tells apart workspaces that share a server."""
    names = {step.run: step.version for step in history}
    return names.get(run) or f"{CURRENT}-v{len(names) + 1}-{run.partition('-')[2][:6]}"


def names_run(model: str, run: str) -> bool:
    """Whether a model's name holds this run's id or version, whatever a server put around it.

    Ollama adds `:latest`, Open WebUI a connection's prefix, and llama.cpp a folder and `.gguf`.
    """
    found = _VERSION.findall(model.lower()) or _RUN.findall(model)
    return bool(found) and run.startswith(f"train-{found[-1]}")


def is_version(model: str) -> bool:
    return bool(_VERSION.search(model.lower()))


def version_in(history: Iterable[Release], model: str | None) -> Release | None:
    return next((step for step in history if model and names_run(model, step.run)), None)


def is_spelling_of(model: str, name: str) -> bool:
    """For a name that is not ours, where another tag may well be another model."""
    model, name = (one.lower().removesuffix(":latest") for one in (model, name))
    return model == name or model.endswith((f"/{name}", f".{name}"))
