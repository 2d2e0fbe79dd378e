"""Float32 linear layers through oneDNN, in full precision.

The default, MKL, leaves AVX-512 unused on AMD processors, where oneDNN is about twice as fast.
"""

from collections.abc import Callable
from types import MethodType
from typing import Any, cast

import torch
from torch import Tensor, nn


def has_onednn(tensor: Tensor) -> bool:
    return (
        tensor.is_cpu
        and tensor.dtype == torch.float32
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not inputs.numel():
        return inputs.new_empty(*inputs.shape[:-1], weight.shape[0])
    return cast(Tensor, torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], ""))


def product(left: Tensor, right: Tensor) -> Tensor:
    """Of two matrices or two stacks of them, without gradient."""
    if not has_onednn(left):
        return left @ right
    if left.dim() == 2:
        return linear(left, right.t())
    return torch.stack([product(*pair) for pair in zip(left, right, strict=True)])


def frozen_linear(module: nn.Module) -> bool:
    return type(module) is nn.Linear and not any(p.requires_grad for p in module.parameters())


def pack_for_inference(model: nn.Module) -> None:
    """Replace each linear layer with one whose weights lie in the order that oneDNN reads."""
    # No list holds the old layers, so that each is freed as it is replaced.
    for parent in [module for module in model.modules() if not _is_plain(module)]:
        for name in [name for name, child in parent.named_children() if _is_plain(child)]:
            setattr(parent, name, _PackedLinear(getattr(parent, name)))


def speed_up_training(model: nn.Module) -> None:
    """Send the frozen linear layers through oneDNN, forwards and backwards."""
    for module in filter(_is_plain, model.modules()):
        if frozen_linear(module):
            module.forward = MethodType(_frozen_forward, module)


def _is_plain(module: nn.Module) -> bool:
    return type(module) is nn.Linear and has_onednn(module.weight)


class _PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 64)
        self.bias = layer.bias

    @property
    def weight(self) -> Tensor:
        """For the few models that read a layer's weights themselves."""
        return cast(Tensor, self._packed.to_dense())

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self._packed, self.bias)


def _frozen_forward(layer: nn.Linear, inputs: Tensor) -> Tensor:
    if layer.weight.requires_grad or not has_onednn(inputs) or torch.is_autocast_enabled("cpu"):
        return nn.Linear.forward(layer, inputs)
    apply: Callable[..., Tensor] = _FrozenLinear.apply
    return apply(inputs, layer.weight, layer.bias)


class _FrozenLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(weight)
        return linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        (weight,) = context.saved_tensors
        return linear(gradients[0], weight.t()), None, None
