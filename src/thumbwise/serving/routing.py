"""Which version answers a request."""

from collections.abc import Iterable, Sequence

from thumbwise.core.releases import (
    CURRENT,
    Release,
    in_force,
    is_in_trial,
    is_spelling_of,
    names_run,
    served_after,
    version_in,
)


def asks_for_current(model: str | None, configured: str | None) -> bool:
    """An OpenAI client must name a model, so an app that names the configured one follows along."""
    return not model or model == CURRENT or bool(configured and is_spelling_of(configured, model))


def preferred(history: Sequence[Release], user: str | None, model: str | None) -> list[Release]:
    """The versions that may answer this user, best first. After them comes the configured model."""
    trial = served_after(history).trial
    promoted = [step for step in reversed(in_force(history)) if step.action == "promote"]
    if named := version_in([*filter(None, [trial]), *promoted[:1]], model):
        return [named]
    return [trial, *promoted] if trial and is_in_trial(trial, user) else promoted


def listed_as(version: str, run: str, listed: Iterable[str]) -> str | None:
    """The server's own spelling of a version, if it has it."""
    spellings = (name for name in listed if names_run(name, run))
    return min(spellings, key=lambda name: (version not in name, len(name), name), default=None)
