"""What the judge and the reviewers prefer, and how far they agree."""

from collections import Counter
from collections.abc import Sequence

from thumbwise.core.records import Record
from thumbwise.gate.judging.judge import Judgement
from thumbwise.gate.judging.matchups import Preference

_COUNTS_AS: dict[Judgement | None, Preference] = {
    "before": "before",
    "after": "after",
    "tie": "tie",
    "inconsistent": "tie",
    "discounted": "tie",
}


class Agreement(Record):
    n: int
    share: float
    """From 0 to 100."""
    kappa: float | None
    """Cohen's. None where both sides only ever gave one and the same answer."""


class OpinionSummary(Record):
    judge_model: str | None = None
    judged: int = 0
    inconsistent: int = 0
    unparsable: int = 0
    discounted: int = 0
    voted: int = 0
    agreement: Agreement | None = None
    offered: int = 0
    """The pairs of different answers that reviewers can vote on."""

    def sentences(self) -> list[str]:
        said = []
        if self.judged:
            said.append(
                f"{self.judge_model} judged {self.judged:,} pairs of answers in both orders. "
                f"Counted as ties: {self.inconsistent:,} where the orders disagreed, and "
                f"{self.discounted:,} wins of an answer that was padded or addressed the judge. "
                f"Left out: {self.unparsable:,} with no readable verdict."
            )
        if self.offered:
            said.append(
                f"Reviewers have voted on {self.voted:,} of {self.offered:,} pairs of answers, "
                "under Votes in the web app. Run the gate again to count new votes."
            )
        if agreed := self.agreement:
            kappa = "is undefined" if agreed.kappa is None else f"{agreed.kappa:z.2f}"
            said.append(
                f"The judge and the reviewers agree on {agreed.share:.0f}% of {agreed.n:,} pairs "
                f"(Cohen's kappa {kappa})."
            )
        return said


class Opinions(Record):
    judge: list[Preference | None]
    """One for each matchup, None where there is no opinion."""
    reviewers: list[Preference | None]
    summary: OpinionSummary


def opinions(
    judge_model: str | None,
    judgements: Sequence[Judgement | None],
    votes: Sequence[Sequence[Preference] | None],
) -> Opinions:
    """`votes` is None for a matchup that was not put to reviewers."""
    judge = [_COUNTS_AS.get(one) for one in judgements]
    reviewers = [majority(cast or ()) for cast in votes]
    counts = Counter(judgements)
    summary = OpinionSummary(
        judge_model,
        judged=len(judgements) - counts[None],
        inconsistent=counts["inconsistent"],
        unparsable=counts["unparsable"],
        discounted=counts["discounted"],
        voted=sum(map(bool, votes)),
        agreement=agreement(judge, reviewers),
        offered=sum(cast is not None for cast in votes),
    )
    return Opinions(judge, reviewers, summary)


def majority(votes: Sequence[Preference]) -> Preference | None:
    """The most frequent vote, or a tie if there is no single one."""
    ranked = Counter(votes).most_common(2)
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        return "tie"
    return ranked[0][0] if ranked else None


def agreement(
    one: Sequence[Preference | None], other: Sequence[Preference | None]
) -> Agreement | None:
    """Over the items on which both have an opinion. A tie is one."""
    both = [(a, b) for a, b in zip(one, other, strict=True) if a and b]
    if not both:
        return None
    n, same = len(both), sum(a == b for a, b in both)
    left, right = Counter(a for a, _ in both), Counter(b for _, b in both)
    by_chance = sum(left[choice] * right[choice] for choice in left)
    kappa = (n * same - by_chance) / (n * n - by_chance) if by_chance < n * n else None
    return Agreement(n, 100 * same / n, kappa)
