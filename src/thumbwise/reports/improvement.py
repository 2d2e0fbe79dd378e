"""The report of a training run."""

from thumbwise.core.findings import Finding
from thumbwise.core.ledger import BUCKETS, HOLDS, Status
from thumbwise.core.records import Record
from thumbwise.reports.charts import loss_curve
from thumbwise.reports.page import render
from thumbwise.train.results import TrainResult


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
    return page_with_training("training.html", trained)


def page_with_training(template: str, trained: Trained | None, **values: object) -> str:
    return render(
        template, trained=trained, buckets=BUCKETS, holds=HOLDS, loss_curve=loss_curve, **values
    )
