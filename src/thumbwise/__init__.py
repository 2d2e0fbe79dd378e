"""Turn a chat assistant's ratings into a better model, and show whether it is better."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thumbwise.core.errors import InputError, ThumbwiseError

if TYPE_CHECKING:
    from thumbwise.api.auditing import audit
    from thumbwise.api.demonstration import demo
    from thumbwise.api.evaluation import evaluate_model, own_task, rerun
    from thumbwise.api.many_models import evaluate_models, rerun_logs
    from thumbwise.api.scoring import score
    from thumbwise.api.workspace import Workspace

__all__ = [
    "InputError",
    "ThumbwiseError",
    "Workspace",
    "audit",
    "demo",
    "evaluate_model",
    "evaluate_models",
    "own_task",
    "rerun",
    "rerun_logs",
    "score",
]

# Each loads on first use, so that nobody waits for what they do not need.
_HOMES = {
    "Workspace": "workspace",
    "audit": "auditing",
    "demo": "demonstration",
    "evaluate_model": "evaluation",
    "evaluate_models": "many_models",
    "own_task": "evaluation",
    "rerun": "evaluation",
    "rerun_logs": "many_models",
    "score": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'thumbwise' has no attribute {name!r}")
    return getattr(import_module(f"thumbwise.api.{_HOMES[name]}"), name)
