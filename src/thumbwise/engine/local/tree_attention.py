"""Attention over a trie on a CPU, with gradients, at the cost of the tokens that are attended to.

In depth-first order, a run of nodes sees only itself and the ancestors of its first node. Each run
is one small product, where a mask over the row would cost the square of the row's length.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, PreTrainedConfig

from thumbwise.engine.local.linear import product
from thumbwise.engine.local.trie import Trie

BY_RUNS = "thumbwise_runs"
_RUN_TOKENS = 64
# oneDNN compiles a kernel for each shape, so there should be few.
_KEY_MULTIPLE = 32


class Run(NamedTuple):
    queries: slice
    keys: Tensor
    hidden: Tensor
    """At [query, 0, key], whether the query does not see the key."""


def plan_runs(trie: Trie, window: int | None, first: int) -> list[Run]:
    """For the nodes from `first` on. Those before it are only attended to."""
    ends, depths = torch.tensor(trie.ends), torch.tensor(trie.depths)
    nodes, runs = torch.arange(len(ends)), []
    for start in range(first, len(nodes), _RUN_TOKENS):
        queries = slice(start, start + _RUN_TOKENS)
        keys = (ends[: queries.stop] > start).nonzero()[:, 0]
        seen = (keys <= nodes[queries, None]) & (nodes[queries, None] < ends[keys])
        if window is not None:
            seen &= depths[keys] > depths[queries, None] - window
            keys, seen = keys[seen.any(0)], seen[:, seen.any(0)]
        padding = (0, -len(keys) % _KEY_MULTIPLE)
        keys, seen = (torch.nn.functional.pad(tensor, padding) for tensor in (keys, seen))
        runs.append(Run(slice(start - first, queries.stop - first), keys, ~seen[:, None]))
    return runs


@contextmanager
def attending(config: PreTrainedConfig, implementation: str | None) -> Iterator[None]:
    usual, config._attn_implementation = config._attn_implementation, implementation
    try:
        yield
    finally:
        config._attn_implementation = usual


class _Attention(torch.autograd.Function):
    """Queries are [key heads, tokens, group, width], so that keys are never repeated.

    Nothing quadratic is kept: the way back computes the scores again.
    """

    @staticmethod
    def forward(
        context: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        runs: Sequence[Run],
        scale: float,
        cap: float | None,
    ) -> Tensor:
        context.save_for_backward(query, key, value)
        context.settings = runs, scale, cap
        heads, tokens, group, _ = query.shape
        output = value.new_empty(tokens, heads, group, value.shape[2])
        for run, shares, _ in _shares(query, key, runs, scale, cap):
            mixed = product(shares.to(value.dtype), value.index_select(1, run.keys))
            output[run.queries] = torch.unflatten(mixed, 1, (-1, group)).transpose(0, 1)
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value = context.saved_tensors
        runs, scale, cap = context.settings
        to_output = gradients[0].transpose(0, 1)
        to_query = torch.empty_like(query)
        # Token first, since adding by index is far quicker along the first dimension.
        to_key, to_value = (torch.zeros(t.transpose(0, 1).shape) for t in (key, value))
        for run, shares, scores in _shares(query, key, runs, scale, cap):
            to_mixed = to_output[:, run.queries].flatten(1, 2).contiguous()
            to_shares = product(to_mixed, value.index_select(1, run.keys).mT).float()
            to_scores = torch._softmax_backward_data(to_shares, shares, -1, shares.dtype)
            if cap:
                to_scores *= 1 - (scores / cap).clamp_(min=-1).square_()
            to_scores, queries = to_scores.to(query.dtype), query[:, run.queries]
            to_query[:, run.queries] = product(to_scores, key.index_select(1, run.keys)).view_as(
                queries
            )
            for total, part in (
                (to_key, product(to_scores.mT, queries.flatten(1, 2).contiguous())),
                (to_value, product(shares.to(value.dtype).mT, to_mixed)),
            ):
                total.index_add_(0, run.keys, part.transpose(0, 1).float().contiguous())
        to_key, to_value = (total.transpose(0, 1) for total in (to_key.mul_(scale), to_value))
        return to_query.mul_(scale), to_key, to_value, None, None, None


def _shares(
    query: Tensor, key: Tensor, runs: Sequence[Run], scale: float, cap: float | None
) -> Iterator[tuple[Run, Tensor, Tensor]]:
    """Each run's softmax and scores. In bfloat16, large scores would lose their differences."""
    key = key.float() * scale
    for run in runs:
        queries = query[:, run.queries].flatten(1, 2).float()
        scores = product(queries, key.index_select(1, run.keys).mT)
        if cap:
            scores.div_(cap).tanh_().mul_(cap)
        mask = torch.where(run.hidden, -torch.inf, 0)
        torch.unflatten(scores, 1, (len(mask), -1)).add_(mask)
        yield run, scores.softmax(-1), scores


def plain_scale(
    query: Tensor, mask: Tensor | None, scaling: float | None = None, **options: Any
) -> float:
    """The scale of the scores, for an attention that adds nothing of its own to them."""
    if any(
        extra is not None for extra in (mask, options.get("s_aux"), options.get("position_bias"))
    ):
        raise ValueError("This model's attention has a mask, sinks or a bias of its own.")
    return query.shape[3] ** -0.5 if scaling is None else scaling


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    layer_runs: Sequence[Sequence[Run]],
    through_trunk: Callable[[int, Tensor], Tensor] | None,
    softcap: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    scale = plain_scale(query, attention_mask, **options)
    if through_trunk:
        states = through_trunk(module.layer_idx, torch.cat([key, value], 3).to(value.dtype))
        key, value = states.split([key.shape[3], value.shape[3]], 3)
    query = torch.unflatten(query.squeeze(0), 0, (key.shape[1], -1)).transpose(1, 2)
    parts = (t.to(value.dtype).contiguous() for t in (query, key.squeeze(0), value.squeeze(0)))
    apply: Callable[..., Tensor] = _Attention.apply
    with torch.autocast("cpu", enabled=False):
        output = apply(*parts, layer_runs[module.layer_idx], scale, softcap)
    return output.flatten(1, 2)[None], None


AttentionInterface.register(BY_RUNS, _attention)
