"""Training on a workspace's examples, as a run."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from thumbwise.api.checking import announce
from thumbwise.api.models import resolve_model
from thumbwise.api.outflow import outflow, record_use
from thumbwise.core.errors import require_local
from thumbwise.core.examples import Example
from thumbwise.core.files import write_json, write_text
from thumbwise.core.findings import Finding
from thumbwise.core.progress import say
from thumbwise.core.runs import EXAMPLES_FILE, REPORT_FILE, SUMMARY_FILE, open_run
from thumbwise.curate import holdout
from thumbwise.engine import open_engine
from thumbwise.reports.improvement import Trained, training_page
from thumbwise.train.requirements import data_hash, is_launched, require_lessons
from thumbwise.train.results import ADAPTER, Plan

if TYPE_CHECKING:
    from thumbwise.api.workspace import Workspace

T = TypeVar("T")


class _Data(NamedTuple):
    split: holdout.Split
    undesirable: list[Example]
    findings: list[Finding]


def on_first_worker(work: Callable[[], T], kind: type[T]) -> T:
    """Under a launcher, the other workers only help to train, and are then given the result."""
    if not is_launched():
        return work()
    require_local()
    from thumbwise.train import recipe

    return recipe.together(work, kind)


def train(workspace: "Workspace", model: str, leave_out: Collection[str] = ()) -> Trained:
    """`leave_out` names the topics of a fold, for cross-validation."""
    return on_first_worker(lambda: _train(workspace, model, set(leave_out)), Trained)


def plan(workspace: "Workspace", model: str) -> Plan:
    require_local()
    model = resolve_model(model, workspace.path)
    split, undesirable, _ = _data(workspace, set())

    from thumbwise.train import planning

    planned = planning.plan(model, split.trained, workspace.settings.train, undesirable)
    return replace(planned, held_out=len(split.held_out))


def _data(workspace: "Workspace", leave_out: set[str]) -> _Data:
    settings = workspace.settings
    with outflow(workspace) as out:
        out.require_selected()
        findings = announce(out.connection, settings)
        split = holdout.split(list(out.examples()), settings.holdout_share)
        kto = settings.train.kto_epochs
        wrong = list(out.undesirable(settings.train.kto_waiting)) if kto else []
    split = split._replace(trained=[e for e in split.trained if e.topic not in leave_out])
    require_lessons(split.trained, settings.train, len(split.held_out))
    # KTO sees none of the gate's questions, so that they are the same with it and without.
    tested = set(map(holdout.question_of, split.held_out)) if wrong else set()
    undesirable = [
        one
        for one in wrong
        if not holdout.is_held_out(one, settings.holdout_share)
        and one.topic not in leave_out
        and holdout.question_of(one) not in tested
    ]
    return _Data(split, undesirable, findings)


def _train(workspace: "Workspace", model: str, leave_out: set[str]) -> Trained:
    require_local()
    settings = workspace.settings
    model = resolve_model(model, workspace.path)
    split, undesirable, findings = _data(workspace, leave_out)
    identity = open_engine(model).info.identity
    about = {"model": model, "model_identity": identity, "train": settings.train}
    about |= {"fold": True} if leave_out else {}
    about |= {} if settings.privacy.enabled else {"privacy": settings.privacy}
    folder = open_run(workspace.runs, "train", about, data_hash(split.trained, undesirable))
    used = [*undesirable, *split.trained]
    write_json(folder / EXAMPLES_FILE, {e.id: holdout.question_of(e) for e in used})
    record_use(workspace, "train", folder.name, (e.chat_digest for e in used))
    say(f"Training {model} as {folder.name}, with {len(split.held_out):,} examples held out.")

    from thumbwise.train import recipe

    trained = Trained(
        run=folder.name,
        model=model,
        adapter=str(folder / ADAPTER),
        report=str(folder / REPORT_FILE),
        ledger=workspace.status(),
        held_out=len(split.held_out),
        dropped_from_held_out=split.dropped,
        training=recipe.train(model, split.trained, settings.train, folder, undesirable),
        findings=findings,
    )
    # The run's files name no chat, so forgetting one leaves nothing to erase there.
    unplaced = [replace(finding, examples=()) for finding in findings]
    write_json(folder / SUMMARY_FILE, replace(trained, findings=unplaced))
    write_text(trained.report, training_page(trained))
    return trained


def training_of(model: str) -> tuple[Trained | None, set[str]]:
    """If the model is an adapter that we trained: its run, and the questions that it has seen."""
    folder = Path(model).parent
    if not (Path(model).is_dir() and (folder / EXAMPLES_FILE).exists()):
        return None, set()
    seen = msgspec.json.decode((folder / EXAMPLES_FILE).read_bytes(), type=dict[str, str])
    summary = folder / SUMMARY_FILE
    described = summary.exists() and Path(model).name == ADAPTER
    trained = msgspec.json.decode(summary.read_bytes(), type=Trained) if described else None
    return trained, set(seen.values())
