"""The files that a hosted run would upload, and the statement of what they hold."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock, Timeout

from thumbwise.api.checking import announce
from thumbwise.api.outflow import Outflow, outflow
from thumbwise.core.digests import digest
from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.examples import Example
from thumbwise.core.progress import say
from thumbwise.core.records import Record
from thumbwise.core.runs import OUTGOING_FOLDER, make_workspace
from thumbwise.core.settings import override
from thumbwise.curate import holdout
from thumbwise.store import ledger
from thumbwise.targets import manifest, write_dataset
from thumbwise.targets.target import file_name
from thumbwise.train.hosted.recipes import wanted
from thumbwise.train.hosted.records import Method

if TYPE_CHECKING:
    from thumbwise.api.workspace import Workspace


class UploadFile(Record):
    stage: Method
    rows: int
    bytes: int
    sha256: str


class Upload(Record):
    """What would leave this machine."""

    url: str
    model: str
    files: list[UploadFile]
    chats: int
    held_out: int
    """Examples that stay here, for the gate."""
    left_out: dict[str, int]
    """Examples that Together's format cannot express safely, by reason."""
    privacy: bool
    with_stand_ins: int
    """Examples in which privacy replaced a secret or personal data."""
    held_as_private: int
    """Examples that privacy keeps here."""


class Outgoing(NamedTuple):
    upload: Upload
    paths: dict[Method, Path]
    examples: list[Example]


@contextmanager
def one_at_a_time(workspace: "Workspace") -> Iterator[None]:
    """Held from choosing a run until its price is agreed. No file with chats outlasts it."""
    make_workspace(workspace.path)
    lock = FileLock(workspace.path / f"{OUTGOING_FOLDER}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say("Waiting for another process that is preparing a hosted run.")
        lock.acquire()
    try:
        shutil.rmtree(workspace.path / OUTGOING_FOLDER, ignore_errors=True)
        yield
    finally:
        shutil.rmtree(workspace.path / OUTGOING_FOLDER, ignore_errors=True)
        lock.release()


def write_outgoing(workspace: "Workspace", model: str, url: str) -> Outgoing:
    settings, folder = workspace.settings, workspace.path / OUTGOING_FOLDER
    methods = wanted(settings.train)
    with outflow(workspace) as out:
        out.require_selected()
        announce(out.connection, settings)
        split = holdout.split(list(out.examples()), settings.holdout_share)
        held = ledger.status(out.connection, settings.count_refresh).held_by_reason
        unveiled = Outflow(out.connection, override(settings, privacy={"enabled": False}))
        as_written = set(map(_text_digest, unveiled.examples()))
    examples = [one for one in split.trained if one.rejected is None or "dpo" in methods]
    dataset = write_dataset(folder, "together", examples, about={})
    paths = {m: folder / file_name(m) for m in methods if dataset.rows[file_name(m)]}
    if "sft" not in paths:
        raise ThumbwiseError(
            f"There is no target to train on ({len(split.held_out):,} examples are held out).",
            "Import liked replies or correct disliked ones. `thumbwise status` shows the ledger.",
        )
    upload = Upload(
        url=url,
        model=model,
        files=[
            UploadFile(method, dataset.rows[path.name], path.stat().st_size, manifest.sha256(path))
            for method, path in paths.items()
        ],
        chats=len({one.chat_digest for one in examples}),
        held_out=len(split.held_out) + split.dropped,
        left_out=dataset.left_out,
        privacy=settings.privacy.enabled,
        with_stand_ins=sum(_text_digest(one) not in as_written for one in examples),
        held_as_private=held.get("private", 0),
    )
    return Outgoing(upload, paths, examples)


def _text_digest(example: Example) -> str:
    return digest(example.context, example.chosen, example.rejected, example.tools)
