"""The output layer and its softmax, a few tokens at a time, so that few logits exist at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from thumbwise.engine.local.linear import frozen_linear, product

CHUNK_TOKENS = 256
_LOGITS_IN_CPU_CACHE = 400_000


@dataclass(frozen=True)
class Head:
    """What a model does to its output layer's result: scale it, as Granite, or cap it, as Gemma."""

    scale: float
    cap: float | None

    @classmethod
    def of(cls, model: Any) -> "Head | None":
        """Feed known values in after the layer. None if the model does anything else to them."""
        layer = model.get_output_embeddings()
        if not isinstance(layer, nn.Linear):
            return None
        ramp = torch.linspace(-60, 60, layer.out_features, device=model.device)
        given = torch.stack([ramp, torch.full_like(ramp, 2**-12), torch.full_like(ramp, 2**30)])
        with layer.register_forward_hook(lambda *call: given.reshape(call[2].shape).clone()):
            ids = torch.ones(1, len(given), dtype=torch.long, device=model.device)
            logits = model(input_ids=ids, use_cache=False).logits[0].float()
        scale, largest = logits[1, 0].item() * 2**12, logits[2, 0].item()
        head = cls(scale, largest if largest < scale * 2**29 else None)
        same = logits.shape == given.shape and logits.allclose(head._final(given), 1e-4, 1e-5)
        return head if same else None

    def logprobs(
        self, model: Any, run: Callable[[], object], nodes: Tensor, targets: Tensor
    ) -> Tensor:
        """Of each target after its node. `run` calls the model, for logits at all of the row."""
        layer, states = model.get_output_embeddings(), []

        def intercept(_: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
            states.append(inputs[0].flatten(0, -2))
            return inputs[0][..., :0, :]

        with layer.register_forward_pre_hook(intercept):
            run()
        hidden = states[0].index_select(0, nodes)
        chunks = zip(hidden.split(CHUNK_TOKENS), targets.split(CHUNK_TOKENS), strict=True)
        if not torch.is_grad_enabled() or frozen_linear(layer):
            return torch.cat([self._in_one_pass(layer, *chunk) for chunk in chunks])
        return torch.cat(
            [checkpoint(self._plainly, layer, *chunk, use_reentrant=False) for chunk in chunks]
        )

    def _final(self, logits: Tensor) -> Tensor:
        logits = logits.float() if self.scale == 1 else logits.float() * self.scale
        return (logits / self.cap).tanh() * self.cap if self.cap else logits

    def _plainly(self, layer: nn.Module, hidden: Tensor, targets: Tensor) -> Tensor:
        return self._final(layer(hidden)).log_softmax(-1).gather(1, targets[:, None])[:, 0]

    def _in_one_pass(self, layer: Any, hidden: Tensor, targets: Tensor) -> Tensor:
        """Each result depends on one state alone, so its slope is found now, and only that kept."""
        with torch.no_grad():
            logits, found = layer(hidden), []
            size = -(-_LOGITS_IN_CPU_CACHE // logits.shape[1]) if logits.is_cpu else CHUNK_TOKENS
            for part, wanted in zip(logits.split(size), targets[:, None].split(size), strict=True):
                final = self._final(part)
                logprobs = final.log_softmax(-1)
                found.append(logprobs.gather(1, wanted))
                if hidden.requires_grad:
                    errors = logprobs.exp_().scatter_(1, wanted, found[-1].expm1())
                    if self.cap:
                        errors *= 1 - (final / self.cap).square_()
                    part.copy_(errors)
            chosen = torch.cat(found)[:, 0]
            if not hidden.requires_grad:
                return chosen
            slopes = product(logits, layer.weight).float() * -self.scale
        return chosen + ((hidden - hidden.detach()) * slopes).sum(1)
