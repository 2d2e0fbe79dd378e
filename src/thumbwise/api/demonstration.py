"""The whole loop on the bundled sample."""

from pathlib import Path

from thumbwise.api.improving import Improvement, improve
from thumbwise.api.workspace import Workspace
from thumbwise.core.errors import ThumbwiseError, require_local
from thumbwise.core.files import StrPath
from thumbwise.core.gate_settings import GateSettings
from thumbwise.core.progress import say
from thumbwise.core.runs import make_workspace
from thumbwise.core.settings import Settings, load_settings
from thumbwise.sample import Sample, write_sample

DEMO_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEMO_WORKSPACE = ".thumbwise-demo"
# Apart, since what a visitor corrects must not change what the plain demo trains on.
SERVED_WORKSPACE = ".thumbwise-demo-web"
NOTE = (
    "The sample is model-written: a month at an invented company's help desk, with its ratings "
    "and reviews, and reading passages in the style of DROP."
)
# The sample's answers are one sentence, so a longer reply has nothing to gain.
_REPLY_TOKENS = 96
# Each of its facts stands in many chats, so it is learned in fewer passes than the default.
_EPOCHS = {"sft_epochs": 2, "dpo_epochs": 1}


def demo(workspace: StrPath | None = None, model: str = DEMO_MODEL) -> Improvement:
    """Run `improve` on the sample, in a workspace of its own and whatever the settings say."""
    require_local()
    folder = Path(workspace or DEMO_WORKSPACE)
    sample = _sample_in(folder)
    gate = GateSettings(
        reply_tokens=_REPLY_TOKENS, data=str(sample.drop), shots_from=str(sample.drop_shots)
    )
    own = Workspace(folder, Settings(gate=gate), train=_EPOCHS)
    own.import_files(sample.chats)
    own.review.import_file(sample.reviews, reviewer="sample")
    return improve(own, model, (), NOTE)


def sample_workspace(workspace: StrPath | None = None, port: int | None = None) -> Workspace:
    """The sample's ratings, with all of their reviews still to do.

    Of the settings only `server` and `assistant` count: where to listen, and the chat page's model.
    """
    folder = Path(workspace or SERVED_WORKSPACE)
    given = load_settings()
    settings = Settings(assistant=given.assistant, server=given.server)
    own = Workspace(folder, settings, server={"port": port})
    own.import_files(_sample_in(folder).chats)
    return own


def _sample_in(folder: Path) -> Sample:
    if folder.is_dir() and any(folder.iterdir()) and not (folder / "sample").is_dir():
        raise ThumbwiseError(
            f"{folder} is in use, and the sample must not mix with real ratings.",
            "Give the demo a new folder, or leave out --workspace.",
        )
    make_workspace(folder)
    say(NOTE)
    return write_sample(folder / "sample")
