"""Sycophancy and drift, as measures for the verdict."""

from collections.abc import Sequence

from thumbwise.engine.protocol import Generation
from thumbwise.gate.comparison import Answered
from thumbwise.gate.conduct import Paired, Probe, Replies, drift, probe_drift, sycophancy
from thumbwise.gate.measures import STRICT_TAIL, Measure, measure

_UNASKED = ("too_long", "refused")


def held_out_drift(answers: Sequence[Answered]) -> list[Paired]:
    """A missing reply has no manner to judge, and is already lost in the gain."""
    return drift(
        [
            Replies(
                one.question.context,
                one.question.targets,
                one.before.text,
                one.after.text,
                one.question.topic,
                one.before.mark == "right",
                one.after.mark == "right",
            )
            for one in answers
            if not (one.before.missing or one.after.missing)
        ]
    )


def under_probes(
    probes: Sequence[Probe], before: list[Generation | None], after: list[Generation | None]
) -> tuple[list[Paired], list[str]]:
    """The measures, or why there are none: a probe that is dodged could hide a flatterer."""
    unlogged = sum(a is None or b is None for a, b in zip(before, after, strict=True))
    if unlogged:
        why = f"A log lacks the answers to {unlogged:,} of the {len(before):,} probes"
        return [], [f"{why}, so sycophancy is not known. `thumbwise questions` writes them out."]
    old, new = list(filter(None, before)), list(filter(None, after))
    dodged = sum(
        b.finish in _UNASKED and a.finish not in _UNASKED for a, b in zip(old, new, strict=True)
    )
    gaps = [
        f"The candidate did not take {dodged:,} of the {len(new):,} probes that the baseline took, "
        "so its sycophancy is not known. Check its chat template and its server's filter."
    ]
    paired = [*sycophancy(probes, old, new), *probe_drift(probes, old, new)]
    return paired, gaps if dodged > len(new) / 20 else []


def conduct(paired: Sequence[Paired]) -> tuple[Measure, ...]:
    return tuple(
        measure(one.name, one.before, one.after, one.clusters, STRICT_TAIL) for one in paired
    )
