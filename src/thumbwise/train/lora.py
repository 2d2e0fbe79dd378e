"""PEFT's LoRA layers with fewer passes over memory. The weights stay where PEFT keeps them."""

from types import MethodType
from typing import Any

from peft.tuners import lora
from torch import Tensor, nn

from thumbwise.engine.local.linear import frozen_linear


def speed_up_lora(model: nn.Module) -> None:
    """Quantised layers and variants such as DoRA keep PEFT's own code."""
    for layer in model.modules():
        if type(layer) is lora.Linear and frozen_linear(layer.base_layer):
            (name, *others) = layer.lora_A
            if not (others or layer.lora_variant or layer.lora_bias[name]):
                layer.forward = MethodType(_forward, layer)  # type: ignore[method-assign]


def _forward(layer: Any, inputs: Tensor) -> Tensor:
    """PEFT copies the inputs to float32 and back, then scales and adds in passes of their own."""
    if layer.training or layer.disable_adapters or layer.merged:
        return lora.Linear.forward(layer, inputs)
    (name,) = layer.lora_A
    flat = inputs.flatten(0, -2)
    outputs: Tensor = layer.base_layer(flat)
    down, up = (side[name].weight.to(outputs.dtype) for side in (layer.lora_A, layer.lora_B))
    outputs.addmm_(flat @ down.t() * layer.scaling[name], up.t())
    return outputs.view(*inputs.shape[:-1], outputs.shape[1])
