"""Keeping Python's cycle collector out of the way of bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_RUNS = 200_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Records form no cycles, so that looking for some after every 700 objects only costs time."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS_BETWEEN_RUNS:
        yield  # The program, or another thread, has seen to it.
        return
    gc.set_threshold(_OBJECTS_BETWEEN_RUNS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
