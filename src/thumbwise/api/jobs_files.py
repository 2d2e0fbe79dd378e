"""A job's folder, through which the server's workers and the job's process talk."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from thumbwise.core.errors import InputError
from thumbwise.core.files import write_json
from thumbwise.core.records import Record
from thumbwise.core.settings import Settings

JOB_FILE = "job.json"
PROGRESS_FILE = "progress.json"
CANCEL_FILE = "cancel"
LOG_FILE = "log.txt"

State = Literal["running", "done", "failed", "cancelled"]


class Stage(Record):
    label: str
    done: int
    total: int | None
    finished: bool
    seconds: float
    seconds_left: float | None
    losses: list[tuple[int, float]]
    """Steps and their loss. A long stage has the means of neighbouring steps."""


class Progress(Record):
    stages: list[Stage] = []
    notes: list[str] = []


class Result(Record):
    verdict: str
    reasons: list[str]
    run: str
    """The training run."""
    comparison: str
    """The run whose report gives the verdict."""
    nothing_new: bool


class Job(Record):
    id: int
    model: str
    started_by: str
    started: datetime
    state: State = "running"
    ended: datetime | None = None
    restarts: int = 0
    """How often a server's start has resumed it since a person last did."""
    cancelling: bool = False
    cause: str = ""
    """Why it failed."""
    fix: str = ""
    result: Result | None = None
    progress: Progress = Progress()


class Order(Record):
    """It goes through a pipe, since the settings may hold a password."""

    workspace: str
    settings: Settings
    folder: str


def running_lock(jobs: Path) -> FileLock:
    """A job's process holds it for life, and the system frees it however that ends."""
    return FileLock(jobs / "running.lock")


def read_job(folder: Path) -> Job:
    try:
        return msgspec.json.decode((folder / JOB_FILE).read_bytes(), type=Job)
    except msgspec.DecodeError:
        fix = "Delete that folder. No run is kept in it."
        raise InputError(folder / JOB_FILE, None, "it is damaged.", fix) from None


def end_job(
    folder: Path, state: State, cause: str = "", fix: str = "", result: Result | None = None
) -> Job:
    job = replace(read_job(folder), state=state, cause=cause, fix=fix, result=result)
    write_json(folder / JOB_FILE, job := replace(job, ended=datetime.now(UTC)))
    return job
