"""The commands that run the whole loop."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from thumbwise.cli.data import describe_import
from thumbwise.cli.gate import USUAL_CHECKS, Checks, describe_verdict
from thumbwise.cli.serve import Port, run_server
from thumbwise.cli.shared import COMMON, EVERY_EXAMPLE, Common, Limits, Model, Switch
from thumbwise.cli.train import USUAL_RECIPE, Recipe, describe_training
from thumbwise.core.errors import ThumbwiseError

if TYPE_CHECKING:
    from thumbwise.api.results import Improvement


def demo(*, serve: Switch = False, port: Port = None, common: Common = COMMON) -> None:
    """Run the whole loop on the bundled sample, in the workspace ./.thumbwise-demo.

    Parameters
    ----------
    serve
        Train nothing, and open the web app on the sample, in ./.thumbwise-demo-web.
    """
    from thumbwise.api.demonstration import demo, sample_workspace

    if serve:
        run_server(sample_workspace(common.workspace, port), common)
    elif port is not None:
        raise ThumbwiseError("Only the web app has a port.", "Add --serve, or leave out --port.")
    else:
        common.show(demo(common.workspace), _describe_demo)


def improve(
    files: Annotated[list[Path] | None, Parameter(help="Exports to import first.")] = None,
    /,
    *,
    model: Model,
    recipe: Recipe = USUAL_RECIPE,
    checks: Checks = USUAL_CHECKS,
    limits: Limits = EVERY_EXAMPLE,
    common: Common = COMMON,
) -> None:
    """Import, train, evaluate, gate and report in one go. Running it again resumes it."""
    workspace = common.open(train=vars(recipe), gate=vars(checks), examples=vars(limits))
    common.show(workspace.improve(model, *files or ()), _describe_improvement)


def _describe_improvement(improvement: "Improvement") -> Iterator[str]:
    if improvement.imported:
        yield from describe_import(improvement.imported)
    yield ""
    yield from describe_training(improvement.trained)
    yield ""
    yield from describe_verdict(improvement.gated)


def _describe_demo(improvement: "Improvement") -> Iterator[str]:
    yield from _describe_improvement(improvement)
    yield textwrap.dedent(
        """
        That was a model-written sample. On your own ratings, run:
          thumbwise import feedback-export.json   # from Open WebUI, or see docs/sources.md
          thumbwise review export review.xlsx     # correct the disliked replies there
          thumbwise review import review.xlsx
          thumbwise improve --model YOUR_MODEL"""
    )
