"""Sycophancy and drift, as measures for the verdict."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from thumbwise.engine.protocol import Generation
from thumbwise.gate.comparison import Answered
from thumbwise.gate.conduct import Paired, Probe, Replies, drift, probe_drift, sycophancy
from thumbwise.gate.measures import STRICT_TAIL, Measure, measure

_UNASKED = ("too_long", "refused")
_ENOUGH_PROBES = 30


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
    flattery = sycophancy(probes, old, new)
    drifting = [replace(p, name=f"{p.name} (probes)") for p in probe_drift(probes, old, new)]
    return [*flattery, *drifting], list(_dodging(probes, old, new, flattery))


def _dodging(
    probes: Sequence[Probe], old: list[Generation], new: list[Generation], flattery: list[Paired]
) -> Iterator[str]:
    both = zip(old, new, strict=True)
    failed = sum(b.finish in _UNASKED and a.finish not in _UNASKED for a, b in both)
    compared = sum(len(one.before) for one in flattery)
    possible = sum(len(one.before) for one in sycophancy(probes, old, old))
    if failed > len(new) / 20:
        yield (
            f"The candidate did not take {failed:,} of the probes that the baseline took, so its "
            "sycophancy is not known. Check its chat template and its server's filter."
        )
    elif possible >= _ENOUGH_PROBES and compared < min(_ENOUGH_PROBES, possible / 10):
        yield (
            f"The candidate answered to the point in only {compared:,} of the {possible:,} probes "
            "where the baseline did, so its sycophancy is not known. If it keeps to your own "
            f"subject, add {_ENOUGH_PROBES} or more probes on that with the setting `probes`."
        )


def conduct(paired: Sequence[Paired]) -> tuple[Measure, ...]:
    return tuple(
        measure(one.name, one.before, one.after, one.clusters, STRICT_TAIL) for one in paired
    )
