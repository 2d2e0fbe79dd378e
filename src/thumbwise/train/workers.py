"""The processes of `torchrun` or `accelerate launch`. Without a launcher there is one.

Values travel as JSON, since PyTorch's own way of sending objects is pickle.
"""

import atexit
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import msgspec
import torch
from torch import distributed

from thumbwise.core.errors import ThumbwiseError
from thumbwise.train.items import Packed

# The others wait while the first imports chats or runs the gate. A death is noticed at once.
_PATIENCE = timedelta(days=7)


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def is_first() -> bool:
    return rank() == 0


def on_this_machine() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if count() > 1 else 1


def join() -> None:
    if not distributed.is_initialized():
        on_gpu = torch.cuda.is_available()
        if on_gpu:
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
        backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
        distributed.init_process_group(backend, timeout=_PATIENCE)
        atexit.register(distributed.destroy_process_group)


def own_part(batch: Sequence[Packed]) -> list[Packed]:
    """An equal share of the tokens, in one piece so that neighbours still share their context."""
    part, before, total = [], 0, sum(one.tokens for one in batch)
    for one in batch:
        if (before + one.tokens // 2) * count() // total == rank():
            part.append(one)
        before += one.tokens
    return part


def share(value: Any, kind: Any, source: int = 0) -> Any:
    """The value of one worker, on all of them."""
    if count() == 1:
        return value
    data = bytearray(msgspec.json.encode(value) if rank() == source else b"")
    size = copy(torch.tensor(len(data)), source)
    data = data or bytearray(int(size))
    copy(torch.frombuffer(data, dtype=torch.uint8), source)
    return value if rank() == source else msgspec.json.decode(data, type=kind)


def gather(value: Any, kind: Any) -> list[Any]:
    return [share(value, kind, source) for source in range(count())]


def copy(tensor: torch.Tensor, source: int = 0) -> torch.Tensor:
    if count() > 1:
        with _connected():
            distributed.broadcast(tensor, source)
    return tensor


def add_up(tensors: Iterable[Any]) -> None:
    """Each tensor becomes its sum over the workers."""
    if count() > 1:
        with _connected():
            for sent in [distributed.all_reduce(tensor, async_op=True) for tensor in tensors]:
                sent.wait()


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ThumbwiseError(
            f"Worker {rank()} has lost another worker.", "The same command again resumes the run."
        ) from error
