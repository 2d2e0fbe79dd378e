"""The benchmarks' check of agreement must be able to fail."""

import pytest

from benchmarks.peers.frame import Measured, Row
from benchmarks.peers.workloads import EXACT, HALF_PRECISION, OTHER_KERNELS, Answered, compare

TEXTS = [Answered(str(n)) for n in range(10)]
CHOICES = [Answered(logprobs=(-1.0, -100.0), marks={"acc": 100})]


@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance", "agree"),
    [
        (TEXTS, TEXTS, EXACT, True),
        (TEXTS, [*TEXTS[:9], Answered("other")], EXACT, False),
        (TEXTS, [*TEXTS[:9], Answered("other")], OTHER_KERNELS, True),
        (TEXTS, TEXTS[::-1], HALF_PRECISION, False),
        (CHOICES, [Answered(logprobs=(-1.0, -100.01))], EXACT, False),
        (CHOICES, [Answered(logprobs=(-1.0, -100.0), marks={"acc": 0})], EXACT, False),
        (CHOICES, [Answered(logprobs=(-1.0, -102.0))], HALF_PRECISION, True),
        (CHOICES, [Answered(logprobs=(-2.0, -100.0))], HALF_PRECISION, False),
    ],
)
def test_agreement(ours, theirs, tolerance, agree):
    assert compare(ours, theirs, tolerance)[0] == agree


def test_a_goal_counts_time_and_memory():
    def met(seconds, peak_mb):
        ours, theirs = Measured(seconds, 0, peak_mb), Measured(1, 0, 10)
        return Row("work", "peer", ours, theirs, 1 / 4, True, most_mb=500).met

    assert [met(3.9, 400), met(4.1, 400), met(1, 600)] == [True, False, False]
