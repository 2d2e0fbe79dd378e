"""The options and output that all commands share."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
from cyclopts import Parameter

if TYPE_CHECKING:
    from thumbwise.api.workspace import Workspace

T = TypeVar("T")

Model = Annotated[str, Parameter(help="A Hugging Face name, a folder or a training run's id.")]
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]

# Chat text must not be able to move the cursor or retitle the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    workspace: Path | None = None
    """The workspace folder. The default is ./.thumbwise."""
    json: Switch = False
    """Print one JSON object."""

    def open(self, **settings: Any) -> "Workspace":
        from thumbwise.api.workspace import Workspace

        return Workspace(self.workspace, **settings)

    def show(self, result: T, describe: Callable[[T], Iterable[str]]) -> None:
        """Print the result as JSON, or as the lines that `describe` makes of it."""
        if self.json:
            sys.stdout.flush()
            sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
        else:
            for line in describe(result):
                print(_CONTROL.sub("\ufffd", line.replace("\r\n", "\n")))
        sys.stdout.flush()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Limits:
    since: date | None = None
    """Use only what was written or corrected on this day (YYYY-MM-DD) or later."""
    until: date | None = None
    """Use only what was written or corrected on this day or earlier."""
    written_by: Annotated[list[str] | None, Parameter(negative=())] = None
    """Use only this model's replies, and corrections of them. Repeat it for several."""


COMMON = Common()
EVERY_EXAMPLE = Limits()


def table(rows: Sequence[Sequence[object]], align: str) -> list[str]:
    """Rows as aligned lines. `align` has a `<` or a `>` for each column."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)
        ).rstrip()
        for row in cells
    ]
