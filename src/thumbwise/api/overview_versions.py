"""Whether users like each promoted version more. Every rater counts once, however busy."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from math import hypot
from statistics import fmean
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine

from thumbwise.core.intervals import Interval, mean_interval
from thumbwise.core.records import ANONYMOUS, OWNER, Record
from thumbwise.core.releases import CURRENT, Release, Served, is_spelling_of, spells, version_in
from thumbwise.curate.standing import standing_by_rater
from thumbwise.store import overview_totals, releases
from thumbwise.store.releases_ratings import rated_replies

Finding = Literal["more", "less", "cannot tell"]

ORIGINAL = "the original model"
_MOST_VERSIONS = 6
_MOST_REPLIES = 3000
"""Of one version. Beyond it the chats are sampled, so that size does not slow the page."""
_FEWEST_RATERS = 5
_SECONDS_KEPT = 60
"""In a large workspace, where a minute's ratings change little and counting takes a while."""


class VersionRate(Record):
    version: str
    rate: Interval
    """The mean of its raters' own like rates. `n` is the number of raters."""
    ratings: int
    sampled: bool


class Change(Record):
    before: VersionRate
    after: VersionRate
    points: Interval
    finding: Finding


class Trial(Change):
    """Only the days on which both sides' replies were rated count."""

    days: int
    running: bool


class Versions(Record):
    rates: list[VersionRate] = []
    """The latest first."""
    promotion: Change | None = None
    """The promoted version against the one that it replaced. Their months differ too."""
    trial: Trial | None = None
    """The latest one."""


_kept: WeakKeyDictionary[Engine, tuple[object, Versions]] = WeakKeyDictionary()


class _Thumb(NamedTuple):
    version: str
    rater: str | int
    """The chat, where the rater's name may stand for many people."""
    by_app: bool
    day: date | None
    liked: bool


def versions_of(connection: Connection, configured: str | None) -> Versions:
    history = releases.history(connection)
    if not history:
        return Versions()
    credit = _Credit(connection, history, configured)
    if credit.replies.total() <= _MOST_REPLIES * _MOST_VERSIONS:
        return _versions(credit, history)
    key = (len(history), configured, time.monotonic() // _SECONDS_KEPT)
    if (kept := _kept.get(connection.engine)) is None or kept[0] != key:
        kept = _kept[connection.engine] = (key, _versions(credit, history))
    return kept[1]


def _versions(credit: "_Credit", history: Sequence[Release]) -> Versions:
    served = credit.spells[-1][2]
    compared = [credit.main(served), credit.replaced(served.promoted)] if served.promoted else []
    latest = [*(step.version for step in reversed(history)), credit.original]
    shown = {*list(dict.fromkeys(latest))[:_MOST_VERSIONS], *compared}
    thumbs, sampled = credit.thumbs(shown)
    rates = {name: _rate(name, thumbs, sampled) for name in latest if name in shown}
    promotion = _change(rates[compared[1]], rates[compared[0]]) if compared else None
    return Versions(list(rates.values()), promotion, credit.trial())


def trial_of(connection: Connection, configured: str | None) -> Trial | None:
    return _Credit(connection, releases.history(connection), configured).trial()


class _Credit:
    """Tells which version wrote a reply, from the name that it is stored under and its time."""

    def __init__(
        self, connection: Connection, history: Sequence[Release], configured: str | None
    ) -> None:
        self._connection, self._history = connection, history
        self.spells, self.original = list(spells(history)), configured or ORIGINAL
        self.replies: Counter[str] = Counter()
        for model, _, count in overview_totals.read(connection, "models"):
            self.replies[model or ""] += count
        self._named = {model: self._version_named(model) for model in self.replies}

    def main(self, served: Served) -> str:
        return served.promoted.version if served.promoted else self.original

    def replaced(self, step: Release) -> str:
        return self.main(self.spells[step.number - 2][2]) if step.number > 1 else self.original

    def thumbs(
        self, versions: set[str], since: datetime | None = None, until: datetime | None = None
    ) -> tuple[list[_Thumb], set[str]]:
        """The standing likes and dislikes, and the versions of which these are only a sample."""
        sizes: Counter[str | None] = Counter()
        for model, count in self.replies.items():
            sizes[self._named[model]] += count
        shares = {
            model: min(1.0, _MOST_REPLIES / sizes[name])
            for model, name in self._named.items()
            if name in versions or name == CURRENT
        }
        if since:
            # A trial has only a part of the current version's days, so its sample is larger.
            shares = {model: min(1.0, 4 * share) for model, share in shares.items()}
        thumbs, sampled = [], set()
        for reply in rated_replies(self._connection, shares, since, until):
            if (version := self._author(reply.model, reply.at)) in versions:
                sampled |= {version} if shares[reply.model] < 1 else set()
                day = reply.at.date() if reply.at else None
                for name, rating in standing_by_rater(reply.ratings).items():
                    by_app = name.startswith("app:")
                    rater = reply.chat if by_app or name in (ANONYMOUS, OWNER) else name
                    if rating.kind in ("like", "dislike"):
                        thumbs.append(_Thumb(version, rater, by_app, day, rating.kind == "like"))
        return thumbs, sampled

    def trial(self) -> Trial | None:
        for _, until, served in reversed(self.spells):
            if served.trial:
                # A trial that a rollback brings back keeps its ratings.
                since = next(start for start, _, one in self.spells if one == served)
                sides = (self.main(served), served.trial.version)
                thumbs, sampled = self.thumbs(set(sides), since, until)
                # A request with no user is never drawn, so it belongs on neither side.
                drawn = [thumb for thumb in thumbs if not thumb.by_app]
                days = set.intersection(*({t.day for t in drawn if t.version == s} for s in sides))
                alike = [thumb for thumb in drawn if thumb.day in days]
                one = _change(*(_rate(side, alike, sampled) for side in sides))
                return Trial(one.before, one.after, one.points, one.finding, len(days), not until)
        return None

    def _version_named(self, model: str) -> str | None:
        if step := version_in(self._history, model):
            return step.version
        if is_spelling_of(model, self.original):
            return self.original
        return CURRENT if is_spelling_of(model, CURRENT) else None

    def _author(self, model: str, at: datetime | None) -> str:
        """Empty where it cannot be known."""
        name = self._named[model] or ""
        if name not in (CURRENT, self.original) or at is None:
            return name
        served = next((one for since, _, one in reversed(self.spells) if since <= at), Served())
        if name == CURRENT:
            return "" if served.trial else self.main(served)
        # An app in front of the proxy exports the name that it asked for, whatever answered.
        return "" if served.promoted else name


def _rate(version: str, thumbs: Iterable[_Thumb], sampled: set[str]) -> VersionRate:
    by_rater = defaultdict(list)
    for thumb in thumbs:
        if thumb.version == version:
            by_rater[thumb.rater].append(100.0 * thumb.liked)
    rate = mean_interval([fmean(own) for own in by_rater.values()])
    return VersionRate(version, rate, sum(map(len, by_rater.values())), version in sampled)


def _change(before: VersionRate, after: VersionRate) -> Change:
    """Newcombe's way to make the interval of a difference from the two sides' own."""
    old, new = before.rate, after.rate
    points = new.mean - old.mean
    low = points - hypot(new.mean - new.low, old.high - old.mean)
    high = points + hypot(new.high - new.mean, old.mean - old.low)
    finding: Finding = "more" if low > 0 else "less" if high < 0 else "cannot tell"
    if min(old.n, new.n) < _FEWEST_RATERS:
        finding = "cannot tell"
    raters = old.n + new.n
    interval = Interval(points, max(low, -100.0), min(high, 100.0), raters, raters)
    return Change(before, after, interval, finding)
