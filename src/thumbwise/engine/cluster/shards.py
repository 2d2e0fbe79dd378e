"""Splitting requests along their prefix tree, so that what they share stays on one worker."""

from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix

import numpy as np

from thumbwise.engine.protocol import GenerationRequest, ScoreRequest, prompt_text

_ANSWER_CHARACTERS = 20
_SHARDS_A_WORKER = 4
"""Since answers differ in length, a worker that is done early should find more to do."""
_MOST_WASTE = 0.05
"""The share of the work that computing the trunk again for those further shards may add."""


def split(requests: Sequence[GenerationRequest | ScoreRequest], workers: int) -> list[list[int]]:
    """Each shard's requests, by index. Work is counted in characters that no neighbour shares."""
    if not requests:
        return []
    texts = [prompt_text(r.prompt) + getattr(r, "continuation", "") for r in requests]
    # Sorted order is depth-first order.
    order = sorted(range(len(texts)), key=texts.__getitem__)
    texts = ["", *(texts[index] for index in order)]
    shared = np.array([len(commonprefix(pair)) for pair in pairwise(texts)])  # noqa: RUF071
    work = np.array([len(text) for text in texts[1:]]) - shared + _ANSWER_CHARACTERS
    trunk = len(commonprefix([texts[1], texts[-1]]))  # noqa: RUF071
    work[0] -= trunk
    before, total = work.cumsum() - work, work.sum()
    affordable = int(_MOST_WASTE * total / (workers * max(trunk, 1)))
    count = workers * min(max(affordable, 1), _SHARDS_A_WORKER) if workers > 1 else 1
    # A cut costs what is shared across it, and a little of how uneven it leaves the shards.
    shared[0] = trunk
    cuts = {
        int((shared + abs(before - total * part / count) / 4).argmin()) for part in range(1, count)
    }
    return [order[start:end] for start, end in pairwise(sorted({0, *cuts, len(order)}))]
