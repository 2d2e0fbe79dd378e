"""The state of the data at a glance. All but the versions' rates are running totals."""

from calendar import monthrange
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate
from typing import Any, Literal, get_args

from sqlalchemy import Connection

from thumbwise.api.overview_versions import Versions, versions_of
from thumbwise.core.browsing import Product, Rated, product_of, rated_as
from thumbwise.core.intervals import Interval, share_interval
from thumbwise.core.ledger import Bucket, Status
from thumbwise.core.records import Record
from thumbwise.store import ledger, overview_totals

Step = Literal["import", "match", "rate", "review", "gaps", "held", "collect", "train"]
Unit = Literal["day", "week", "month", "year"]

_MOST_PERIODS = 36
_FEWEST_IN_A_PERIOD = 30
_MOST_THIN_PERIODS = 12
_MOST_MODELS = 8
_MOST_REASONS = 8


class LikeRate(Record):
    """Of the replies with a like or a dislike, the percentage that have no dislike."""

    liked: int
    interval: Interval


class Period(Record):
    first: date
    last: date
    rate: LikeRate


class ModelRate(Record):
    model: str | None
    rate: LikeRate


class QueueAge(Record):
    """Counted from the day on which a reply was written. Those with no date are left out."""

    oldest_days: int
    median_days: int


class Overview(Record):
    status: Status
    into_buckets: list[tuple[Rated, Bucket, int]]
    """How many replies went from each kind of rating to each fate."""
    into_examples: list[tuple[Bucket, Product, int]]
    """How many examples each fate's replies, or their corrections, are the chosen side of."""
    like_rate: LikeRate
    unit: Unit
    periods: list[Period]
    """By when the reply was written. The latest that have ratings, the oldest of them first."""
    models: list[ModelRate]
    """Those with the most rated replies."""
    more_models: int
    reasons: list[tuple[str, int]]
    """The commonest, each with the number of replies that are disliked for it."""
    queue_age: QueueAge | None
    next_step: Step
    versions: Versions = Versions()
    """Empty until a run is promoted or tried."""


def overview(connection: Connection, count_refresh: bool, model: str | None = None) -> Overview:
    status = ledger.status(connection, count_refresh)
    into_buckets: Counter[tuple[Rated, Bucket]] = Counter()
    for bucket, _, liked, disliked, count in overview_totals.read(connection, "fates"):
        into_buckets[rated_as(liked, disliked), bucket] += count
    into_examples: Counter[tuple[Bucket, Product]] = Counter()
    for bucket, kind, _, state, count in overview_totals.read(connection, "entries"):
        if product := product_of(kind, state):
            into_examples[bucket, product] += count

    by_model = overview_totals.read(connection, "models")
    models = [ModelRate(*both) for both in _rates(by_model).items()]
    models.sort(key=lambda one: (-one.rate.interval.n, one.model or ""))
    days = overview_totals.read(connection, "days")
    unit, periods = _periods([(date.fromisoformat(day), *rest) for day, *rest in days if day])
    waiting: Counter[date] = Counter()
    for state, day, count in overview_totals.read(connection, "waiting"):
        if day and state in ledger.open_states(count_refresh):
            waiting[date.fromisoformat(day)] += count
    return Overview(
        status,
        [(*link, count) for link, count in into_buckets.items()],
        [(*link, count) for link, count in into_examples.items()],
        _rate(sum(m.rate.liked for m in models), sum(m.rate.interval.n for m in models)),
        unit,
        periods,
        models[:_MOST_MODELS],
        len(models[_MOST_MODELS:]),
        overview_totals.read(connection, "reasons", _MOST_REASONS),
        _age(waiting),
        _next_step(status),
        versions_of(connection, model),
    )


def _rate(liked: int, rated: int) -> LikeRate:
    return LikeRate(liked, share_interval(liked, rated))


def _rates(rows: Iterable[tuple[Any, ...]]) -> dict[Any, LikeRate]:
    """A row is a group, whether these replies are liked, and how many they are."""
    liked: Counter[Any] = Counter()
    rated: Counter[Any] = Counter()
    for group, is_liked, count in rows:
        liked[group] += count * is_liked
        rated[group] += count
    return {group: _rate(liked[group], count) for group, count in rated.items()}


def _periods(days: list[tuple[Any, ...]]) -> tuple[Unit, list[Period]]:
    """The finest unit that gives few enough periods, and enough replies in each to mean much."""
    rated, distinct = sum(count for *_, count in days), {day for day, *_ in days}
    for unit in get_args(Unit):
        spans = {day: _span(day, unit) for day in distinct}
        count = len(set(spans.values()))
        thin = rated < _FEWEST_IN_A_PERIOD * count and count > _MOST_THIN_PERIODS
        if count <= _MOST_PERIODS and not thin:
            break
    rates = _rates((spans[day], *rest) for day, *rest in days)
    return unit, [Period(span[0], span[1], rates[span]) for span in sorted(rates)[-_MOST_PERIODS:]]


def _span(day: date, unit: Unit) -> tuple[date, date]:
    match unit:
        case "day":
            return day, day
        case "week":
            monday = day - timedelta(day.weekday())
            return monday, monday + min(timedelta(6), date.max - monday)
        case "month":
            return day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])
        case "year":
            return date(day.year, 1, 1), date(day.year, 12, 31)


def _age(waiting: Mapping[date, int]) -> QueueAge | None:
    if not waiting:
        return None
    days, half = sorted(waiting), sum(waiting.values()) / 2
    so_far = accumulate(waiting[day] for day in days)
    middle = next(day for day, count in zip(days, so_far, strict=True) if count >= half)
    today = datetime.now(UTC).date()
    return QueueAge(max(0, (today - days[0]).days), max(0, (today - middle).days))


def _next_step(status: Status) -> Step:
    needed: dict[Step, bool] = {
        "import": not status.chats,
        "match": status.unmatched_ratings > status.rated,
        "rate": not status.rated,
        "review": status.review.open > 0,
        "gaps": "unsupported" in status.held_by_reason,
        "held": status.held > status.sft + status.pairs,
        "collect": not status.sft,
    }
    return next((step for step, is_needed in needed.items() if is_needed), "train")
