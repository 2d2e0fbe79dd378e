"""The `thumbwise` command. Each command's module loads only when it is run."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.progress import show_progress

BAD_INPUT = 2
INTERRUPTED = 130

_COMMANDS = {
    "demo": ("improve:demo", "Run the whole loop on the bundled sample."),
    "improve": ("improve:improve", "Import, train, evaluate, gate and report in one go."),
    "import": ("data:import_files", "Read exports of chats and ratings."),
    "sync": ("sync:sync", "Pull what is new from a live system."),
    "status": ("data:status", "Show what became of every rated reply."),
    "explain": ("data:explain", "Show one reply's fate, and why."),
    "review": ("review:app", "Correct, discard or retire replies."),
    "check": ("check:check", "Find what is wrong with the data before training."),
    "export": ("data:export", "Write the examples for another trainer."),
    "privacy": ("privacy:app", "List the values that hold examples back, and allow them."),
    "forget": ("privacy:forget", "Erase a rater or a chat for good."),
    "serve": ("serve:serve", "Run the web app, the HTTP API and the recording proxy."),
    "token": ("serve:token", "Create, list or revoke bearer tokens."),
    "people": ("serve:people", "Invite people, or let one back in."),
    "train": ("train:train", "Train an adapter: SFT, then DPO."),
    "hosted": ("hosted:app", "Train on Together's machines, for a price."),
    "gate": ("gate:gate", "Compare two models and give a verdict."),
    "questions": ("gate:questions", "Write out what the gate asks, to answer it elsewhere."),
    "promote": ("ship:promote", "Serve a run to all users, or to a tenth as a trial."),
    "rollback": ("ship:rollback", "Undo the last promotion or trial."),
    "history": ("ship:history", "List the promotions, trials and rollbacks."),
    "save": ("ship:save", "Save a run as an adapter or as merged weights."),
    "knowledge": ("ship:knowledge", "Write the corrections for a model that cannot be trained."),
    "eval": ("evaluate:evaluate", "Run benchmarks on a model."),
    "score": ("score:score", "Rescore saved generations."),
    "audit": ("audit:audit", "Find what is wrong with scores."),
    "rerun": ("evaluate:rerun", "Generate again only the answers that were cut."),
}

app = App(
    name="thumbwise",
    help="Turn a chat assistant's ratings into a better model, and show whether it is better.",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for position, (name, (target, summary)) in enumerate(_COMMANDS.items()):
    app.command(f"thumbwise.cli.{target}", name=name, help=summary, sort_key=position)
# Otherwise Python ends by searching every loaded module for cycles, a tenth of a quick command.
atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with show_progress():
            words = list(sys.argv[1:] if arguments is None else arguments)
            status = _run(_command_first(words))
    except CycloptsError:
        return BAD_INPUT
    except ThumbwiseError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python must not flush to it on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status


def _run(words: list[str]) -> int:
    def command() -> int:
        status = app(words, exit_on_error=False)
        return status if isinstance(status, int) else 0

    if "WORLD_SIZE" in os.environ and words[:1] in (["train"], ["improve"], ["demo"]):
        from thumbwise.api.training import on_first_worker

        return on_first_worker(command, int)
    return command()


def _command_first(words: list[str]) -> list[str]:
    """The options that all commands share may also stand before the command."""
    at = 0
    while at < len(words) and words[at].partition("=")[0] in ("--workspace", "--json"):
        at += 2 if words[at] == "--workspace" else 1
    return words[at:] + words[:at]
