"""The report of a comparison between two models."""

from collections.abc import Sequence

from thumbwise.core.gate_settings import GateSettings
from thumbwise.core.runs import NAMED_REPORT_FILE
from thumbwise.gate.comparison import Answered
from thumbwise.gate.conduct import Paired
from thumbwise.gate.conduct.paired import Shown
from thumbwise.gate.gated import Gated
from thumbwise.reports.charts import scale
from thumbwise.reports.improvement import Trained, page_with_training

_MOST_ANSWERS_SHOWN = 300


def comparison_page(
    gated: Gated,
    answers: Sequence[Answered],
    behaviour: Sequence[Paired],
    trained: Trained | None,
    settings: GateSettings,
    note: str,
    *,
    blind: bool,
) -> str:
    """If `blind`, nothing in it tells which model wrote an answer that is up for a vote."""
    secret = {one.question.topic for one in answers if blind and one.is_up_for_vote}
    measures = [gated.gain, gated.right, gated.wrong, gated.pairs, gated.shipped, *gated.conduct]
    measures += [one for both in gated.benchmarks for one in (both.corrected, both.official)]
    changes = [one.change for one in measures if one and one.change.n]
    ends = [end for change in changes for end in (change.low, change.high)]
    return page_with_training(
        "comparison.html",
        trained,
        gated=gated,
        answers=sorted(answers, key=lambda one: one.by is None)[:_MOST_ANSWERS_SHOWN],
        asked=len(answers),
        blind=blind,
        named_report=NAMED_REPORT_FILE,
        worse=[(one.name, shown) for one in behaviour if (shown := _examples(one, secret))],
        axis=scale([*ends, -settings.max_loss_points, settings.max_rise_points], 2, 98),
        max_loss=settings.max_loss_points,
        max_rise=settings.max_rise_points,
        note=note,
    )


def _examples(paired: Paired, secret: set[str]) -> list[Shown]:
    return [one for one in paired.examples if one.cluster not in secret]
