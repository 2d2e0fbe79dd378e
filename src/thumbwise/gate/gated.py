"""A gate run's summary. Those that 0.1.0 wrote lack every field that has a default."""

from collections.abc import Iterator
from datetime import datetime

from thumbwise.core.records import Record
from thumbwise.gate.benchmarks import BenchmarkChange
from thumbwise.gate.comparison import Answered
from thumbwise.gate.judging import OpinionSummary
from thumbwise.gate.measures import Measure
from thumbwise.gate.sides import Contender
from thumbwise.gate.verdict import Outcome, Reason


class Gated(Record):
    verdict: Outcome
    reasons: tuple[Reason, ...]
    run: str
    report: str
    baseline: str
    candidate: str
    right: Measure
    """On the held-out questions that key facts decide."""
    wrong: Measure
    benchmarks: list[BenchmarkChange]
    """Those that ran, and the team's own sets."""
    first_answers: list[Answered]
    """The first few held-out questions, not chosen for how they went. The report has them all."""
    baseline_is: Contender | None = None
    candidate_is: Contender | None = None
    gain: Measure | None = None
    """On every held-out question that was decided. A promotion needs it above 0."""
    pairs: Measure | None = None
    """The part of `gain` whose questions also have a rejected reply."""
    shipped: Measure | None = None
    """Under cross-validation, the part of `gain` that the candidate itself answered."""
    folds: tuple[str, ...] = ()
    """The runs that answered the rest. They are evidence, and never to be shipped."""
    undecided: int = 0
    """Held-out questions that wait for a judge or a vote."""
    unasked: int = 0
    """Held-out questions that the baseline could not take."""
    opinions: OpinionSummary | None = None
    conduct: tuple[Measure, ...] = ()
    """Sycophancy and drift, where higher is worse."""
    skipped: tuple[str, ...] = ()
    """What was not run, since the verdict was already reject."""
    finished: datetime | None = None

    def remarks(self) -> Iterator[str]:
        """What a reader should know beside the reasons."""
        if self.skipped:
            yield f"Not run, since the verdict was already reject: {'; '.join(self.skipped)}."
        if self.shipped:
            yield (
                f"The model to ship is {self.candidate}. It answered the benchmarks, the probes "
                f"and {self.shipped.change.n:,} of the decided questions. The others were answered "
                f"by {len(self.folds)} models, trained as it was but without their topics."
            )
        if self.unasked:
            yield f"The baseline could not take {self.unasked:,} questions, which do not count."
        for one in self.benchmarks:
            ways = [
                [side.signature.get(key) for key in ("harness", "shots", "style")]
                for side in (one.before, one.after)
            ]
            if ways[0] != ways[1]:
                yield f"The two sides were not prompted alike for {one.corrected.name}."
        yield from self.opinions.sentences() if self.opinions else ()
