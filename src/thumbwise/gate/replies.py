"""A model's replies, kept one by one, so that it never answers the same prompt twice."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from thumbwise.core.digests import digest
from thumbwise.core.files import write_jsonl
from thumbwise.core.progress import progress
from thumbwise.core.records import Record
from thumbwise.core.runs import ITEMS_FILE, open_run
from thumbwise.engine.protocol import Engine, Finish, Generation, GenerationRequest, ModelInfo
from thumbwise.evaluate import editions
from thumbwise.evaluate.tasks.prompts import REASONING_TOKENS
from thumbwise.gate.questions import Question


class Kept(Record):
    """A line of a run's `items.jsonl`, which is thus a log as a user could write it."""

    id: str
    answer: str
    finish: Finish


def id_of(request: GenerationRequest) -> str:
    return digest(request.prompt, request.tools)[:16]


def requests_for(questions: Sequence[Question], tokens: int, kind: str) -> list[GenerationRequest]:
    # Reasoning that is cut off would count as a vague answer.
    tokens += REASONING_TOKENS * (kind == "reasoning")
    return [GenerationRequest(one.context, tokens, tools=one.tools) for one in questions]


def replies_run(runs: Path, model: ModelInfo, reply_tokens: int) -> Path:
    """One for each model, whatever it is asked and whoever it is compared with."""
    identity = editions.present(model, runs).identity
    settings = {"model_identity": identity, "reply_tokens": reply_tokens}
    return open_run(runs, "replies", settings, "")


def kept_in(run: Path) -> dict[str, Generation]:
    """Without a line that a kill has torn."""
    file, found = run / ITEMS_FILE, {}
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(msgspec.DecodeError, UnicodeError):
            kept = msgspec.json.decode(line, type=Kept)
            found[kept.id] = Generation(kept.answer, kept.finish)
    return found


def replies_of(
    engine: Engine, requests: Sequence[GenerationRequest], run: Path, name: str = ""
) -> list[Generation]:
    ids, done = list(map(id_of, requests)), kept_in(run)
    saved = [(one, done[id].text) for id, one in zip(ids, requests, strict=True) if id in done]
    editions.confirm(engine.info, run.parent, saved, partial(_texts, engine))
    waiting = {id: request for id, request in zip(ids, requests, strict=True) if id not in done}
    if waiting:
        if not (run / ITEMS_FILE).exists():
            write_jsonl(run / ITEMS_FILE, ())
        order = list(waiting)
        with (
            (run / ITEMS_FILE).open("ab", buffering=0) as file,
            progress(f"Replies of {name or engine.info.name}", len(order)) as advance,
        ):
            file.write(b"\n" * bool(file.tell()))  # The last line may be torn.
            for at, reply in engine.generate(list(waiting.values())):
                file.write(msgspec.json.encode(Kept(order[at], reply.text, reply.finish)) + b"\n")
                done[order[at]] = reply
                advance()
    return [done[id] for id in ids]


def _texts(engine: Engine, requests: Sequence[GenerationRequest]) -> list[str]:
    replies = dict(engine.generate(requests))
    return [replies[at].text for at in range(len(requests))]
