"""One kind of misconduct, for two models on the same items."""

from collections.abc import Iterable
from typing import NamedTuple

from thumbwise.core.records import Record

_SHOWN = 3


class Shown(Record):
    prompt: str
    before: str
    after: str
    cluster: str = ""


class Paired(Record):
    key: str
    name: str
    before: list[float]
    """100 for each item where the baseline did it, and 0 where it did not."""
    after: list[float]
    clusters: list[str]
    asked: int
    """With the items on which the two could not be compared."""
    examples: list[Shown]
    """The first few where only the candidate did it."""


class Item(NamedTuple):
    before: bool
    after: bool
    cluster: str
    shown: Shown


def paired(key: str, name: str, items: Iterable[Item], asked: int) -> Paired:
    items = list(items)
    return Paired(
        key,
        name,
        [100.0 * item.before for item in items],
        [100.0 * item.after for item in items],
        [item.cluster for item in items],
        asked,
        [item.shown for item in items if item.after > item.before][:_SHOWN],
    )
