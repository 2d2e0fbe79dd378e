"""Keeping a job's progress, for a page to show."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean

from thumbwise.api.jobs_files import Progress, Stage
from thumbwise.core.progress import Advance

_LOSS = re.compile(r"loss (-?\d+\.\d+)")
_MOST_POINTS = 200
_MOST_NOTES = 50


@dataclass(eq=False)
class _Count:
    label: str
    total: int | None
    began: float
    done: int = 0
    ended: float | None = None
    first: tuple[float, int] | None = None
    losses: list[tuple[int, float]] = field(default_factory=list)

    def advance(self, steps: int = 1, note: str = "") -> None:
        self.done += steps
        # The pace is measured from here, since a resumed stage starts with all its earlier steps.
        self.first = self.first or (time.monotonic(), self.done)
        if loss := _LOSS.match(note):
            self.losses.append((self.done, float(loss[1])))

    def stage(self) -> Stage:
        now, done, left = self.ended or time.monotonic(), self.done, None
        if self.total and self.first and done > self.first[1] and not self.ended:
            left = max(self.total - done, 0) * (now - self.first[0]) / (done - self.first[1])
        losses = self.losses.copy()
        size = len(losses) // _MOST_POINTS + 1
        parts = (losses[at : at + size] for at in range(0, len(losses), size))
        means = [(part[-1][0], fmean(loss for _, loss in part)) for part in parts]
        return Stage(self.label, done, self.total, bool(self.ended), now - self.began, left, means)


class Recorder:
    """A `Watcher` for the thread that works. Another thread may take a `snapshot` at any time."""

    def __init__(self) -> None:
        self._counts: list[_Count] = []
        self._notes: list[str] = []

    def say(self, note: str) -> None:
        self._notes = [*self._notes, note][-_MOST_NOTES:]

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Advance]:
        passing = not total or any(not count.ended for count in self._counts)
        self._counts.append(count := _Count(label, total, time.monotonic()))
        try:
            yield count.advance
            count.ended = time.monotonic()
        finally:
            # What is a part of another stage, or has no known length, shows only while it lasts.
            if passing:
                self._counts.remove(count)

    def snapshot(self) -> Progress:
        return Progress([count.stage() for count in self._counts.copy()], self._notes)
