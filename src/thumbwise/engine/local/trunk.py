"""A prefix that several rows share, such as a system prompt, computed once for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from thumbwise.engine.local.templates import Tokens
from thumbwise.engine.local.trie import Ids, shared_length

# A shorter one costs less to repeat in each row than a call of its own.
_LEAST_TOKENS = 64


@dataclass
class Trunk:
    """The rows attend to a copy of its keys and values, in which their gradients add up."""

    ids: Ids = ()
    _layers: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def keep(self, layer: int, states: Tensor) -> Tensor:
        """In the trunk's own pass, which checkpointing may repeat."""
        if layer not in self._layers:
            self._layers[layer] = states, states.detach().float().requires_grad_()
        return states

    def prepend(self, layer: int, states: Tensor) -> Tensor:
        """In a row's pass."""
        return torch.cat([self._layers[layer][1].to(states.dtype), states], dim=2)

    def backward(self) -> None:
        """After that of the last row."""
        found = [
            (states, copy.grad.to(states.dtype))
            for states, copy in self._layers.values()
            if states.requires_grad and copy.grad is not None
        ]
        if found:
            torch.autograd.backward([states for states, _ in found], [to for _, to in found])
        self._layers.clear()


def common_trunks(groups: Sequence[Sequence[Tokens]], longest: float) -> dict[Ids, list[int]]:
    """The groups' indices by the prefix that they share, which is empty for those with none."""
    stems = [_stem(group, longest) for group in groups]
    families: list[tuple[Ids, list[int]]] = []
    for index in sorted(range(len(groups)), key=stems.__getitem__):
        shared = shared_length(families[-1][0], stems[index]) if families else 0
        if shared >= _LEAST_TOKENS:
            families[-1] = stems[index][:shared], [*families[-1][1], index]
        else:
            families.append((stems[index], [index]))
    trunks = {ids: members for ids, members in families if len(members) > 1}
    return trunks | {(): [members[0] for _, members in families if len(members) == 1]}


def _stem(group: Sequence[Tokens], longest: float) -> Ids:
    """What a group's sequences share, short of any token whose logits are read."""
    if any(len(s.ids) > longest or not any(s.scored[1:]) for s in group):
        return ()
    ids = group[0].ids
    return ids[: min(min(shared_length(ids, s.ids), s.scored[1:].index(True)) for s in group)]
