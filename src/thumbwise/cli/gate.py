"""The command that compares two models."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from thumbwise.cli.shared import COMMON, EVERY_EXAMPLE, Common, Limits, Model

if TYPE_CHECKING:
    from thumbwise.api.results import Gated

_EXIT_STATUS = {"promote": 0, "reject": 1, "cannot tell": 3}
_WIDTH = 100


@Parameter(name="*", group="Benchmarks")
@dataclass(frozen=True, kw_only=True)
class Checks:
    benchmarks: Annotated[list[str] | None, Parameter(name="--benchmark", negative=())] = None
    """A task on which a loss must be ruled out. Repeat it for several. The default is drop."""
    data: Path | None = None
    """Its questions, if they are not to be downloaded."""
    shots_from: Path | None = None
    """Its worked examples."""
    limit: int | None = None
    """The most items of each benchmark. The default is 1,000."""


USUAL_CHECKS = Checks()


def gate(
    baseline: Model,
    candidate: Model,
    /,
    *,
    base_url: Annotated[str | None, Parameter(help="The endpoint that serves both.")] = None,
    checks: Checks = USUAL_CHECKS,
    limits: Limits = EVERY_EXAMPLE,
    common: Common = COMMON,
) -> int:
    """Compare two models. Exits 0 to promote, 1 to reject, and 3 when the evidence cannot tell."""
    workspace = common.open(gate=vars(checks), examples=vars(limits))
    gated = workspace.gate(baseline, candidate, base_url=base_url)
    common.show(gated, describe_verdict)
    return _EXIT_STATUS[gated.verdict]


def describe_verdict(gated: "Gated") -> Iterator[str]:
    for one in gated.first_answers:
        yield _line("Question", one.question.context[-1].content)
        yield _line("  target", one.question.targets[0])
        yield _line("  before", f"[{one.before.mark}] {one.before.text}")
        yield _line("  after", f"[{one.after.mark}] {one.after.text}")
        yield ""
    yield f"Verdict: {gated.verdict}"
    for reason in gated.reasons:
        yield textwrap.fill(reason.text, _WIDTH, initial_indent="- ", subsequent_indent="  ")
    yield f"Report: {gated.report}"


def _line(label: str, text: str) -> str:
    line = f"{label + ':':<10}{' '.join(text.split())}"
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"
