"""A job's real process around a scripted `improve`, which runs until a file named `go` appears."""

import os
import time
from pathlib import Path
from types import SimpleNamespace as Bag

from thumbwise import ThumbwiseError, Workspace
from thumbwise.api import jobs_process
from thumbwise.core.progress import progress, say
from thumbwise.core.runs import REPORT_FILE, open_run

CHAT = "Words from a chat"


def improve(workspace, model):
    with Path("pids").open("a") as pids:
        print(os.getpid(), file=pids)
    if model == "refused":
        raise ThumbwiseError("There is no such model.", "Check its name.")
    if model == "buggy":
        raise KeyError(CHAT)
    if model == "crashing":
        os._exit(7)
    say(f"Training {model} with seed {workspace.settings.train.seed}.")
    with progress("Answers to rehearse", 8) as advance:
        advance(8)
    with progress("SFT", 1200) as advance:
        advance(300, "resumed")
        for step in range(900):
            if Path("go").exists():
                break
            advance(note=f"loss {0.4 + 40 / (step + 20) + step % 3 / 20:.3f}")
            time.sleep(0.1)
    report = open_run(workspace.runs, "gate", {}, "") / REPORT_FILE
    report.write_text("<h1>The report</h1>")
    gated = Bag(run=report.parent.name, reasons=[Bag(text="Right answers rose by 20 points.")])
    return Bag(verdict="promote", run="train-0", gated=gated, nothing_new=False)


if __name__ == "__main__":
    Workspace.improve = improve
    jobs_process.main()
