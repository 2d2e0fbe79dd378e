"""`thumbwise status` and `--help` beside starting Python and importing SQLAlchemy."""

import os
import subprocess
import sys

from benchmarks.peers.frame import Row, apart, timed

_SHOWS = {"status": "workspace", "--help": "Usage"}


def startup(options):
    runs = 3 if options.quick else 20
    theirs = apart(_start, ["-c", "import sqlalchemy"], runs, options.scratch)
    for command, word in _SHOWS.items():
        ours = apart(_start, ["-m", "thumbwise", command], runs, options.scratch)
        work = f"Starting `thumbwise {command}` {runs} times"
        yield Row(work, "Python importing SQLAlchemy", ours, theirs, 1 / 1.5, word in ours.result)


def _start(arguments, runs, folder):
    # Both sides have their bytecode, as after an install. The first run writes it.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}

    def start():
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    output = start()
    with timed():
        for _ in range(runs):
            start()
    return output


ROWS = {"startup": startup}
