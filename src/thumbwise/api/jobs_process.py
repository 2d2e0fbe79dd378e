"""The process that runs a job. Its order comes on standard input."""

import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

import msgspec

from thumbwise.api.jobs_files import (
    CANCEL_FILE,
    LOG_FILE,
    PROGRESS_FILE,
    Order,
    Result,
    State,
    end_job,
    read_job,
    running_lock,
)
from thumbwise.api.jobs_progress import Recorder
from thumbwise.api.workspace import Workspace
from thumbwise.core.errors import InputError, ThumbwiseError, locate
from thumbwise.core.files import write_json
from thumbwise.core.progress import WATCHER

_SECONDS_BETWEEN_REPORTS = 0.5


class _Reporter:
    def __init__(self, folder: Path) -> None:
        self._folder, self._writing, self.recorder = folder, threading.RLock(), Recorder()

    def keep_reporting(self) -> None:
        while not (self._folder / CANCEL_FILE).exists():
            self._report()
            time.sleep(_SECONDS_BETWEEN_REPORTS)
        self.end("cancelled")

    def end(
        self, state: State, cause: str = "", fix: str = "", result: Result | None = None
    ) -> None:
        """Ends the process too, and any that it started. Runs resume after a kill at any point."""
        with self._writing:
            self._report()
            with suppress(ThumbwiseError):
                end_job(self._folder, state, cause, fix, result)
            if sys.platform != "win32":
                os.killpg(os.getpid(), signal.SIGKILL)
            os._exit(0)

    def _report(self) -> None:
        # A full disk must not end the thread that listens for a cancel.
        with self._writing, suppress(ThumbwiseError):
            write_json(self._folder / PROGRESS_FILE, self.recorder.snapshot())


def main() -> None:
    order = msgspec.json.decode(sys.stdin.buffer.read(), type=Order)
    folder = Path(order.folder)
    with running_lock(folder.parent).acquire(timeout=5):
        # This closes the pipe, which tells the server that the lock is ours.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        reporter = _Reporter(folder)
        threading.Thread(target=reporter.keep_reporting, daemon=True).start()
        WATCHER.set(reporter.recorder)
        try:
            result = _improve(Workspace(order.workspace, order.settings), read_job(folder).model)
        except InputError as error:
            reporter.end("failed", f"{locate(error.path, error.place)}: {error.cause}", error.fix)
        except ThumbwiseError as error:
            reporter.end("failed", error.cause, error.fix)
        except Exception as error:
            # Its own message is left out, since it may quote a chat or a key.
            traceback.print_tb(error.__traceback__)
            cause = f"It stopped with an unexpected {type(error).__name__}."
            reporter.end("failed", cause, f"{folder / LOG_FILE} shows where.")
        else:
            reporter.end("done", result=result)


def _improve(workspace: Workspace, model: str) -> Result:
    done = workspace.improve(model)
    reasons = [reason.text for reason in done.gated.reasons]
    return Result(done.verdict, reasons, done.run, done.gated.run, done.nothing_new)


if __name__ == "__main__":
    main()
