"""The ways to turn a month into a model. Each changes the clicks, and then uses the product."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.simulated_month.month import Chat, Reply, review
from thumbwise import ThumbwiseError, Workspace
from thumbwise.core.files import write_jsonl
from thumbwise.core.settings import Settings


def _as_clicked(reply: Reply) -> list[str]:
    return reply.clicks


def _silence_approves(reply: Reply) -> list[str]:
    return reply.clicks or ["like"]


def _refresh_dislikes(reply: Reply) -> list[str]:
    return ["dislike"] if "refresh" in reply.clicks else reply.clicks


class Way(NamedTuple):
    title: str
    clicks: Callable[[Reply], list[str]] = _as_clicked
    reviewed: bool = True
    train: dict[str, Any] = {}
    before_dpo: bool = False


WAYS = {
    "ours": Way("Thumbwise"),
    "no-dpo": Way("Thumbwise without DPO", before_dpo=True),
    "silence-corrected": Way("Silence as approval, with the corrections", _silence_approves),
    "silence": Way("Silence as approval", _silence_approves, reviewed=False),
    "refresh": Way("Every refresh as a dislike", _refresh_dislikes),
    "no-sft": Way("DPO without SFT", train={"dpo_without_sft": True}),
    "no-queue": Way("The queue ignored", reviewed=False),
}


def record(workspace: Workspace, chats: Sequence[Chat], way: Way, seed: int) -> None:
    """Import the chats, and review as many items as there are real dislikes, in queue order."""
    effort = sum("dislike" in reply.clicks for chat in chats for reply in chat.replies)
    by_id = {chat.id: chat for chat in deepcopy(chats)}
    replies = {(chat.id, reply.id): reply for chat in by_id.values() for reply in chat.replies}
    for reply in replies.values():
        reply.clicks = way.clicks(reply)
    file = workspace.path.with_suffix(".jsonl")
    write_jsonl(file, (chat.as_json() for chat in by_id.values()))
    workspace.import_files(file)
    for item in workspace.review.list(limit=effort).items if way.reviewed else ():
        if (item.chat, item.reply) not in replies:
            continue
        correction = review(by_id[item.chat], replies[item.chat, item.reply], seed)
        if correction is None:
            workspace.review.discard(item.chat, item.reply, reviewer="simulated")
            continue
        # Rule 10 refuses a correction that repeats a disliked reply, and the item stays open.
        with suppress(ThumbwiseError):
            workspace.review.correct(item.chat, item.reply, correction, reviewer="simulated")


def workspace_for(
    chats: Sequence[Chat], name: str, seed: int, folder: Path, train: dict[str, Any]
) -> Workspace:
    """Ways that learn from the same examples share a workspace, and so what is trained in it."""
    way = WAYS[name]
    path = folder / f"seed-{seed}" / f"{way.clicks.__name__.strip('_')}-{way.reviewed}".lower()
    settings = {"seed": seed} | way.train | train
    workspace = Workspace(path, Settings(), holdout_share=0, train=settings)
    if not (recorded := path / "recorded").exists():
        record(workspace, chats, way, seed)
        recorded.touch()
    return workspace
