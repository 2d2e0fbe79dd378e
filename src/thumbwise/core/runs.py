"""Run folders. A run's id follows from what it does, so the same command resumes it."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from thumbwise.core.digests import digest
from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.files import StrPath, write_json
from thumbwise.core.records import Record

DEFAULT_WORKSPACE = ".thumbwise"
RUN_FILE = "run.json"
REPORT_FILE = "report.html"
NAMED_REPORT_FILE = "report-named.html"
"""A gate's report that also says who wrote the answers that are up for a vote. It is not served."""
ITEMS_FILE = "items.jsonl"
SUMMARY_FILE = "summary.json"
EXAMPLES_FILE = "examples.json"
"""The question of each example that a run was trained on, as a digest."""
OUTGOING_FOLDER = "outgoing"
"""In the workspace: files on their way to a hosted trainer."""
_PACKAGES = ("thumbwise", "torch", "transformers", "peft", "accelerate")


class Run(Record):
    id: str
    kind: str
    settings: dict[str, Any]
    """Everything besides the data that decides the result, the model and the seed included."""
    data_hash: str
    versions: dict[str, str]
    started: datetime


def make_workspace(folder: Path) -> None:
    """Chats are confidential, so a new workspace is its owner's alone."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ThumbwiseError(
            f"Cannot make the workspace {folder}: {error.strerror}.",
            "Give --workspace a folder that you can write to.",
        ) from None


def runs_folder(workspace: StrPath | None) -> Path:
    return Path(workspace or DEFAULT_WORKSPACE) / "runs"


def open_run(runs: Path, kind: str, settings: dict[str, Any], data_hash: str) -> Path:
    """The folder under `runs` for this work, made if it is new. Its name is the run's id."""
    make_workspace(runs.parent)
    plain = msgspec.to_builtins(settings)
    folder = runs / f"{kind}-{digest(plain, data_hash)[:10]}"
    if not (folder / RUN_FILE).exists():
        run = Run(folder.name, kind, plain, data_hash, versions(), datetime.now(UTC))
        write_json(folder / RUN_FILE, run)
    return folder


def read_run(folder: Path) -> Run:
    return msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=Run)


def versions() -> dict[str, str]:
    from importlib import metadata

    found = {}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
