"""What the gates found about each training run, as a promotion needs it."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from thumbwise.core.errors import NotFoundError
from thumbwise.core.records import Record
from thumbwise.core.releases import is_spelling_of, names_run
from thumbwise.core.runs import SUMMARY_FILE, read_run


class _Contender(Record):
    source: str = "weights"
    run: str | None = None
    system_prompt: str | None = None


class _Summary(Record):
    """The part of a gate's summary that every version has written."""

    verdict: str
    baseline: str
    candidate: str
    baseline_is: _Contender | None = None
    candidate_is: _Contender | None = None
    folds: tuple[str, ...] = ()


class _Training(Record):
    base: str


class _Trained(Record):
    model: str
    training: _Training


class Judged(NamedTuple):
    run: str
    gate: str
    verdict: str
    baseline: str
    """A run's id where it is one."""
    same_prompt: bool
    """False if the sides had different system prompts, which a promotion does not change."""

    def is_against(self, served: str) -> bool:
        return self.same_prompt and is_same_model(self.baseline, served)


def verdicts(runs: Path) -> list[Judged]:
    """Of the gates whose candidate is a finished run that can be shipped, the latest first."""
    trained = [file.parent.name for file in runs.glob(f"train-*/{SUMMARY_FILE}")]
    found, folds = [], set()
    for file in runs.glob(f"gate-*/{SUMMARY_FILE}"):
        with suppress(OSError, msgspec.DecodeError):
            gate = msgspec.json.decode(file.read_bytes(), type=_Summary)
            folds |= set(gate.folds)
            before, after = gate.baseline_is or _Contender(), gate.candidate_is or _Contender()
            if run := after.run or _run_in(gate.candidate, trained):
                baseline = before.run or _run_in(gate.baseline, trained) or gate.baseline
                same_prompt = before.system_prompt == after.system_prompt
                judged = Judged(run, file.parent.name, gate.verdict, baseline, same_prompt)
                found.append((file.stat().st_mtime_ns, judged))
    shippable = set(trained) - folds
    return [judged for _, judged in sorted(found, reverse=True) if judged.run in shippable]


def _run_in(model: str, trained: list[str]) -> str | None:
    # The adapter from before DPO lies in the run's folder too, and is not what would be served.
    if Path(model).name.startswith("adapter-"):
        return None
    return next((run for run in trained if names_run(model, run)), None)


def is_same_model(one: str, other: str) -> bool:
    paths = [Path(model).expanduser() for model in (one, other)]
    if any(path.is_dir() for path in paths):
        return paths[0].resolve() == paths[1].resolve()
    return is_spelling_of(one, other) or is_spelling_of(other, one)


def finished_run(runs: Path, given: str | None) -> str:
    """The training run that an id, a folder or a version's name stands for."""
    trained = [file.parent.name for file in runs.glob(f"train-*/{SUMMARY_FILE}")]
    if run := given if given in trained else _run_in(given or "", trained):
        return run
    raise NotFoundError(
        f"The workspace {runs.parent} has no finished training run {given}.",
        "Give an id such as train-0a1b2c3d4e, as `thumbwise improve` prints it.",
    )


def base_of(runs: Path, run: str) -> str:
    """The weights that a run's adapter goes on."""
    return _trained(runs, run).training.base


def origin_of(runs: Path, run: str) -> str:
    """The model that a run began with, before any training of ours."""
    trained = _trained(runs, run)
    model = str(read_run(runs / run).settings.get("model", trained.model))
    with suppress(NotFoundError):
        if (earlier := finished_run(runs, model)) != run:
            return origin_of(runs, earlier)
    # A relative path may have been given in another folder.
    return model if Path(model).is_dir() else trained.training.base


def _trained(runs: Path, run: str) -> _Trained:
    summary = runs / finished_run(runs, run) / SUMMARY_FILE
    return msgspec.json.decode(summary.read_bytes(), type=_Trained)
