"""The `[train]` table of the settings."""

from typing import Annotated, Literal

from msgspec import Meta

from thumbwise.core.records import Record

Count = Annotated[int, Meta(ge=1)]
Rate = Annotated[float, Meta(gt=0, le=1)]


class TrainSettings(Record, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    """Decides the adapter's first weights, the order of the examples and what is rehearsed."""
    method: Literal["auto", "lora", "qlora", "full"] = "auto"
    """`auto` is LoRA if that fits in memory, and else QLoRA."""
    batch_size: Count | None = None
    """Examples in a step, by default 8 to 64. A step takes a few more rather than part a chat."""
    rank: Annotated[int, Meta(ge=1, le=1024)] = 16
    """Of the LoRA adapter on every linear layer. An adapter that is trained on keeps its own."""
    sft_epochs: Annotated[int, Meta(ge=0)] | None = None
    """By default 2, and up to 6 on little data."""
    sft_learning_rate: Rate | None = None
    """The peak rate. By default it follows the model's width: see docs/training.md."""
    dpo_epochs: Annotated[int, Meta(ge=0)] | None = None
    """By default 1, and up to 4 on little data. 0 leaves the pairs out."""
    dpo_learning_rate: Rate | None = None
    """The peak rate. By default it is a small share of the default for SFT."""
    dpo_beta: Annotated[float, Meta(gt=0, le=10)] = 0.1
    """The higher it is, the closer DPO stays to the SFT model."""
    dpo_without_sft: bool = False
    """Skip SFT, and run DPO on the model as it is."""
    kto_epochs: Annotated[int, Meta(ge=0)] = 0
    """Above 0, KTO runs last, on the targets and the replies that reviewers corrected."""
    kto_learning_rate: Rate | None = None
    kto_beta: Annotated[float, Meta(gt=0, le=10)] = 0.1
    kto_waiting: bool = False
    """KTO also counts the passed-over replies that wait for review as undesirable."""
    validation_share: Annotated[float, Meta(ge=0, le=0.5)] | None = None
    """Of the topics, for early stopping. By default 0.05, and none below 500 targets."""
    rehearsal_share: Annotated[float, Meta(ge=0, le=10)] = 0.2
    """How many of the model's own answers to general prompts join SFT, for each target."""
    max_tokens: Count = 4096
    """A longer example is left out and counted, as is one longer than the model's context."""
    row_tokens: Count | None = None
    """The tokens that go through the model at once. It sets the memory used, not the result."""
    memory_gb: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    """What each worker may use. By default, what is free on the GPU or in RAM."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the arithmetic in training. `auto` is bfloat16 on a GPU or CPU that has it built in."""
