"""One model on several Ray workers, behind the usual protocol.

A worker goes on only when asked for its next result, so it never holds finished work that its death
could lose. What it had not finished goes back into the queue, and a new worker takes its place.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ray
from msgspec.structs import replace
from ray.exceptions import OutOfMemoryError, RayActorError, RayTaskError

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.progress import say
from thumbwise.engine import open_engine
from thumbwise.engine.cluster.connection import Cluster
from thumbwise.engine.cluster.shards import split
from thumbwise.engine.protocol import (
    Generation,
    GenerationRequest,
    Kind,
    Likelihood,
    ModelInfo,
    ScoreRequest,
)

_DEATHS_IN_A_ROW = 3
"""For each worker, with no result between them."""
_SECONDS_BEFORE_A_NOTE = 60


class _Worker:
    def open(self, model: str, precision: str | None, kind: Kind | None) -> ModelInfo:
        self._engine = open_engine(model, precision=precision, kind=kind)
        return self._engine.info

    def begin(self, method: str, requests: Sequence[Any]) -> Any:
        self._results = getattr(self._engine, method)(requests)
        return self.next()

    def next(self) -> Any:
        return next(self._results)


class _Busy(NamedTuple):
    worker: Any
    unfinished: dict[int, int]
    """The index of each request, by its place in the shard. Empty while the worker starts."""


class ClusterEngine:
    """The calling machine needs neither the weights nor PyTorch. Close it to end its workers."""

    def __init__(
        self, cluster: Cluster, model: str, precision: str | None, kind: Kind | None
    ) -> None:
        self._cluster, self._name = cluster, model
        folder = Path(model).expanduser()
        self._opening = str(folder.resolve()) if folder.exists() else model, precision, kind
        self._info: ModelInfo | None = None
        self._idle: list[Any] = []
        self._busy: dict[Any, _Busy] = {}
        self._queue: deque[list[int]] = deque()
        self._deaths = 0
        for _ in range(cluster.workers):
            self._start()

    @property
    def info(self) -> ModelInfo:
        while self._info is None:
            self._receive()
        return self._info

    def generate(self, requests: Sequence[GenerationRequest]) -> Iterator[tuple[int, Generation]]:
        return self._spread("generate", requests)

    def score(self, requests: Sequence[ScoreRequest]) -> Iterator[tuple[int, Likelihood]]:
        return self._spread("score", requests)

    def close(self) -> None:
        for worker in [*self._idle, *(busy.worker for busy in self._busy.values())]:
            ray.kill(worker)

    def _spread(self, method: str, requests: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        # An earlier call may have been left before its end.
        for call in [call for call, busy in self._busy.items() if busy.unfinished]:
            self._idle.append(self._busy.pop(call).worker)
        self._queue = deque(split(requests, self._cluster.workers))
        for _ in requests:
            found = None
            while found is None:
                while self._queue and self._idle:
                    worker, shard = self._idle.pop(), self._queue.popleft()
                    call = worker.begin.remote(method, [requests[index] for index in shard])
                    self._busy[call] = _Busy(worker, dict(enumerate(shard)))
                found = self._receive()
            yield found

    def _receive(self) -> tuple[int, Any] | None:
        """Deal with the next reply of any worker, and give it if it is a result."""
        call = self._next_reply()
        worker, unfinished = busy = self._busy.pop(call)
        try:
            reply: Any = ray.get(call)
        except (RayActorError, OutOfMemoryError):
            self._replace(busy)
            return None
        except RayTaskError as error:
            ray.kill(worker)
            raise (error.cause if isinstance(error.cause, ThumbwiseError) else error) from None
        if not unfinished:
            self._idle.append(worker)
            self._admit(reply)
            return None
        place, result = reply
        index, self._deaths = unfinished.pop(place), 0
        if unfinished:
            self._busy[worker.next.remote()] = busy
        else:
            self._idle.append(worker)
        return index, result

    def _next_reply(self) -> Any:
        seconds = 0
        while not self._cluster.closed.is_set():
            if ready := ray.wait(list(self._busy), timeout=1)[0]:
                return ready[0]
            seconds += 1
            starting = not any(busy.unfinished for busy in self._busy.values())
            if starting and seconds == _SECONDS_BEFORE_A_NOTE:
                say(f"{self._name}: waiting for a download, or for Ray to have room for a worker.")
        raise ThumbwiseError("The run was stopped.", "Repeat the command to resume it.")

    def _start(self) -> None:
        actor: Any = ray.remote(_Worker)
        worker = actor.options(**self._cluster.resources).remote()
        self._busy[worker.open.remote(*self._opening)] = _Busy(worker, {})

    def _admit(self, info: ModelInfo) -> None:
        self._info = self._info or replace(info, name=self._name)
        if info.identity != self._info.identity:
            raise ThumbwiseError(
                f"The workers do not all have the same files or precision for {self._name}.",
                "Give --precision, and a folder that all machines share or a Hugging Face name "
                "of which they have cached the same version.",
            )

    def _replace(self, dead: _Busy) -> None:
        ray.kill(dead.worker)
        self._deaths += 1
        if self._deaths >= _DEATHS_IN_A_ROW * self._cluster.workers:
            raise ThumbwiseError(
                f"The Ray workers for {self._name} keep dying.",
                'Check that the model fits in their memory, and that Thumbwise with the "local" '
                "extra is installed on every machine. Then repeat the command to resume it.",
            )
        say(f"{self._name}: a worker died. Its {len(dead.unfinished):,} open requests go on.")
        if dead.unfinished:
            self._queue.appendleft(list(dead.unfinished.values()))
        self._start()
