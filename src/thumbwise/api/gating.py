"""Comparing a candidate with its baseline, as a run."""

from typing import TYPE_CHECKING, NamedTuple

from thumbwise.api.models import resolve_model
from thumbwise.api.outflow import record_use
from thumbwise.api.training import training_of
from thumbwise.core.digests import digest
from thumbwise.core.errors import DownloadError
from thumbwise.core.files import write_json, write_jsonl, write_text
from thumbwise.core.gate_settings import GateSettings
from thumbwise.core.progress import say
from thumbwise.core.records import Record
from thumbwise.core.runs import ITEMS_FILE, REPORT_FILE, SUMMARY_FILE, open_run
from thumbwise.curate import holdout
from thumbwise.engine import open_engine
from thumbwise.evaluate.tasks import Task, TaskOptions, prepare_task
from thumbwise.gate.comparison import Answered, BenchmarkChange, compare
from thumbwise.gate.evidence import gather
from thumbwise.gate.questions import questions_of
from thumbwise.gate.verdict import Measure, Outcome, Reason
from thumbwise.reports.audit import run_report
from thumbwise.reports.improvement import comparison_page

if TYPE_CHECKING:
    from thumbwise.api.workspace import Workspace

# Questions on one passage share its reading, but more passages give a narrower interval.
_QUESTIONS_A_PASSAGE = 8
_SHOWN = 3


class Benchmarks(NamedTuple):
    tasks: list[Task]
    not_run: list[str]


class Gated(Record):
    verdict: Outcome
    reasons: tuple[Reason, ...]
    run: str
    report: str
    baseline: str
    candidate: str
    right: Measure
    wrong: Measure
    benchmarks: list[BenchmarkChange]
    first_answers: list[Answered]
    """The first few held-out questions, not chosen for how they went. The report has them all."""


def prepare_benchmarks(settings: GateSettings) -> Benchmarks:
    """A benchmark that cannot be downloaded stops a promotion, but not the rest of the work."""
    options = TaskOptions(
        data=settings.data,
        shots_from=settings.shots_from,
        limit=settings.limit,
        per_passage=None if settings.data else _QUESTIONS_A_PASSAGE,
    )
    prepared = Benchmarks([], [])
    for name in settings.benchmarks:
        try:
            prepared.tasks.append(prepare_task(name, options))
        except DownloadError:
            why = f"{name.upper()} could not be downloaded, so no loss on it is ruled out."
            prepared.not_run.append(f"{why} Give its questions with --data.")
            say(prepared.not_run[-1])
    return prepared


def gate(
    workspace: "Workspace",
    baseline: str,
    candidate: str,
    benchmarks: Benchmarks,
    *,
    base_url: str | None = None,
    note: str = "",
) -> Gated:
    """`note` is shown at the top of the report."""
    settings = workspace.settings
    models = [resolve_model(model, workspace.path) for model in (baseline, candidate)]
    engines = [open_engine(model, base_url=base_url) for model in models]
    identities = [engine.info.identity for engine in engines]
    (_, seen_before), (trained, seen) = map(training_of, models)
    seen |= seen_before
    held_out = holdout.split(workspace.examples(), settings.holdout_share).held_out
    unseen = [example for example in held_out if holdout.question_of(example) not in seen]
    questions = questions_of(unseen)[: settings.gate.questions]
    asked = {question.context for question in questions}
    chats = {example.chat_digest for example in unseen if example.context in asked}

    evidence = []
    for name in (baseline, candidate):
        say(f"Evaluating {name}.")
        # Each engine is let go before the next loads its weights.
        tokens = settings.gate.reply_tokens
        evidence.append(gather(engines.pop(0), questions, benchmarks.tasks, tokens, workspace.runs))
        if evidence[-1].replies_run:
            record_use(workspace, "replies", evidence[-1].replies_run, chats)
    before, after = evidence
    for result in (*before.benchmarks, *after.benchmarks):
        write_text(f"{result.answers.path}/{REPORT_FILE}", run_report(result))
    compared = compare(questions, before, after, benchmarks.not_run, settings.gate.max_loss_points)

    about = {"model_identities": identities, "gate": settings.gate}
    data_hash = digest(questions, [one.before.signature for one in compared.benchmarks])
    folder = open_run(workspace.runs, "gate", about, data_hash)
    record_use(workspace, "gate", folder.name, chats)
    gated = Gated(
        verdict=compared.verdict.outcome,
        reasons=compared.verdict.reasons,
        run=folder.name,
        report=str(folder / REPORT_FILE),
        baseline=baseline,
        candidate=candidate,
        right=compared.right,
        wrong=compared.wrong,
        benchmarks=compared.benchmarks,
        first_answers=[one for one in compared.answered if one.before.mark][:_SHOWN],
    )
    write_jsonl(folder / ITEMS_FILE, compared.answered)
    write_json(folder / SUMMARY_FILE, gated)
    page = comparison_page(baseline, candidate, compared, trained, settings.gate, note)
    write_text(gated.report, page)
    return gated
