"""What a training run did."""

from typing import Literal

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.records import Record

TRAINING_FILE = "training.json"
ADAPTER = "adapter"
"""The result, whatever the method. After `full` it holds a whole model."""
SFT_ADAPTER = "adapter-sft"
GB = 10**9

StageName = Literal["sft", "dpo", "kto"]
Method = Literal["lora", "qlora", "full"]
METHODS = {"lora": "LoRA", "qlora": "LoRA on 4-bit weights (QLoRA)", "full": "All weights"}
UNITS = {"sft": "targets", "dpo": "pairs", "kto": "replies"}


class LeftOut(Record):
    id: str
    reason: Literal["too_long", "template"]
    detail: str
    """A sentence for the user, which does not quote the chat."""


class Step(Record, omit_defaults=True):
    """Measured on the step's batch, before its update."""

    loss: float
    margin: float | None = None
    """DPO: the mean reward of the chosen sides, less that of the rejected."""
    accuracy: float | None = None
    """DPO: the share of pairs whose margin is above zero."""


class Check(Record):
    step: int
    loss: float
    """On the validation examples, after that many steps."""


class Stage(Record):
    name: StageName
    examples: int
    """Those that were trained. With `validated` and `left_out`, they are all that were given."""
    left_out: tuple[LeftOut, ...]
    rehearsed: int
    """The model's own answers to general prompts that were trained besides."""
    epochs: int
    learning_rate: float
    tokens: int
    """Of all prompts and replies in all epochs, rehearsed ones too, before any are shared."""
    trained_tokens: int
    """Those of `tokens` that count in the loss."""
    seconds: float
    steps: tuple[Step, ...]
    batch_size: int | None = None
    planned_steps: int = 0
    validated: int = 0
    """The examples that were set aside for early stopping."""
    checks: tuple[Check, ...] = ()
    kept_step: int | None = None
    """The step whose weights validation chose."""

    @property
    def unit(self) -> str:
        return UNITS[self.name]


class TrainResult(Record):
    base: str
    """The Hub name or the absolute folder of the model that the adapter goes on."""
    adapter: str
    """The folder of the final adapter."""
    sft_adapter: str
    device: str
    precision: str
    sft: Stage
    dpo: Stage | None
    """None if there were no pairs. It has no steps if all were left out, or with 0 epochs."""
    notes: tuple[str, ...]
    """What the user should be told: a stage that did not run, and examples left out."""
    kto: Stage | None = None
    method: Method = "lora"
    row_tokens: int | None = None
    workers: int = 1

    @property
    def stages(self) -> list[Stage]:
        """Those that ran."""
        return [stage for stage in (self.sft, self.dpo, self.kto) if stage and stage.steps]

    @property
    def method_name(self) -> str:
        return METHODS[self.method]


class Choices(Record):
    method: Method
    precision: str
    row_tokens: int
    """A step's gradient is accumulated over rows of at most this many tokens."""
    checkpointing: bool
    """Whether any example is longer than a row, so that its activations are computed twice."""
    memory: int
    """The estimated peak for each worker, in bytes."""
    free_memory: int

    @property
    def fits(self) -> bool:
        return self.memory <= self.free_memory

    @property
    def method_name(self) -> str:
        return METHODS[self.method]

    @property
    def memory_words(self) -> str:
        return f"about {self.memory / GB:.1f} GB, with {self.free_memory / GB:.1f} GB free"

    @property
    def advice(self) -> str:
        return (
            "Free some memory, use a smaller model, or under [train] lower max_tokens or leave "
            "method, precision and row_tokens unset. To try anyway, raise memory_gb there."
        )

    def or_refuse(self) -> "Choices":
        if self.fits:
            return self
        cause = f"Training as {self.method} in {self.precision} needs {self.memory_words}."
        raise ThumbwiseError(cause, self.advice)


class PlannedStage(Record):
    name: StageName
    examples: int
    validated: int
    left_out: int
    epochs: int
    batch_size: int
    steps: int
    """At most, since validation may stop it early."""
    tokens: int
    seconds: float | None


class Plan(Record):
    model: str
    device: str
    choices: Choices
    longest_example: int
    """In tokens."""
    stages: tuple[PlannedStage, ...]
    seconds: float | None
    """An estimate, from a few batches timed on this device. None if the model cannot be loaded."""
    held_out: int = 0
