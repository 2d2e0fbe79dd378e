"""Means with 95% intervals that allow for items which are not independent."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import fsum, sqrt

from thumbwise.core.records import Record

TAIL = 0.025
"""The chance that the truth lies beyond one given end of a 95% interval."""


class Interval(Record):
    mean: float
    low: float
    high: float
    n: int
    clusters: int


def mean_interval(
    values: Sequence[float],
    clusters: Sequence[Hashable] | None = None,
    *,
    bounds: tuple[float, float] = (0.0, 100.0),
    tail: float = TAIL,
    unseen_squares: float = 0.0,
) -> Interval:
    """A cluster-robust t interval for the mean of values that lie within `bounds`.

    So that it holds its level on few and unequal clusters, the variance is the leave-one-cluster-
    out jackknife, and the degrees of freedom come from the effective number of clusters. With
    fewer than two clusters the interval is the whole range. `unseen_squares` is added to the
    variance of the values' sum.
    """
    from scipy.special import stdtrit  # Slow to import, and most commands need no statistics.

    floor, ceiling = bounds
    groups: defaultdict[Hashable, list[float]] = defaultdict(list)
    for value, cluster in zip(values, clusters or range(len(values)), strict=True):
        groups[cluster].append(value)
    n, count = len(values), len(groups)
    mean = fsum(values) / n if n else 0.0
    if count < 2:
        return Interval(mean, floor, ceiling, n, count)
    shifts = ((fsum(group) - len(group) * mean) / (n - len(group)) for group in groups.values())
    error = sqrt((count - 1) / count * fsum(shift * shift for shift in shifts))
    effective = n * n / sum(len(group) ** 2 for group in groups.values())
    if error < 1e-9:
        # Equal values do not make the mean certain: this share of clusters could differ unseen.
        unseen = 1 - tail ** (1 / effective)
        low, high = mean - unseen * (mean - floor), mean + unseen * (ceiling - mean)
    else:
        error = sqrt(error**2 + unseen_squares / n**2)
        margin = float(stdtrit(max(1, effective - 1), 1 - tail)) * error
        low, high = mean - margin, mean + margin
    return Interval(mean, max(floor, low), min(ceiling, high), n, count)


def share_interval(count: int, n: int) -> Interval:
    """Wilson's interval for a percentage of independent items. It holds near 0 and 100 too."""
    if not n:
        return Interval(0.0, 0.0, 100.0, 0, 0)
    z = 1.959964
    middle = (count + z * z / 2) / (n + z * z)
    margin = z * sqrt(count * (n - count) / n + z * z / 4) / (n + z * z)
    low, high = max(0.0, middle - margin), min(1.0, middle + margin)
    return Interval(100 * count / n, 100 * low, 100 * high, n, n)


def paired_interval(
    before: Sequence[float],
    after: Sequence[float],
    clusters: Sequence[Hashable] | None = None,
    tail: float = TAIL,
) -> Interval:
    """The interval of the change in a score from 0 to 100, taken item by item.

    Where few items differ, their spread understates the error. So the variance is that of a
    sample with one more item won and one more lost.
    """
    changes = [new - old for old, new in zip(before, after, strict=True)]
    return mean_interval(
        changes, clusters, bounds=(-100.0, 100.0), tail=tail, unseen_squares=2 * 100**2
    )
