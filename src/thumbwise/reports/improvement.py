"""The report of a training run, and of a comparison between two models."""

from thumbwise.core.findings import Finding
from thumbwise.core.gate_settings import GateSettings
from thumbwise.core.ledger import BUCKETS, HOLDS, Status
from thumbwise.core.records import Record
from thumbwise.gate.comparison import Comparison
from thumbwise.reports.charts import loss_curve, scale
from thumbwise.reports.page import render
from thumbwise.train.results import TrainResult

_MOST_ANSWERS_SHOWN = 300


class Trained(Record):
    run: str
    """Its id can be given wherever a model is asked for."""
    model: str
    adapter: str
    report: str
    ledger: Status
    held_out: int
    dropped_from_held_out: int
    """Examples of held-out chats whose question is also trained. They are on neither side."""
    training: TrainResult
    findings: list[Finding] = []
    """What `check` found in the data beforehand."""


def training_page(trained: Trained) -> str:
    return _page("training.html", trained)


def comparison_page(
    baseline: str,
    candidate: str,
    compared: Comparison,
    trained: Trained | None,
    settings: GateSettings,
    note: str,
) -> str:
    measures = [compared.right, compared.wrong]
    measures += [one for both in compared.benchmarks for one in (both.corrected, both.official)]
    ends = [end for one in measures if one.change.n for end in (one.change.low, one.change.high)]
    checked_first = sorted(compared.answered, key=lambda one: one.before.mark is None)
    return _page(
        "comparison.html",
        trained,
        baseline=baseline,
        candidate=candidate,
        compared=compared,
        answers=checked_first[:_MOST_ANSWERS_SHOWN],
        axis=scale([*ends, -settings.max_loss_points, 1], 2, 98),
        max_loss=settings.max_loss_points,
        note=note,
    )


def _page(template: str, trained: Trained | None, **values: object) -> str:
    return render(
        template, trained=trained, buckets=BUCKETS, holds=HOLDS, loss_curve=loss_curve, **values
    )
