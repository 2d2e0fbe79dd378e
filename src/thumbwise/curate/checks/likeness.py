"""Examples that nearly repeat each other, or an evaluation's questions."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import takewhile
from zlib import crc32

from rapidfuzz.fuzz import ratio

from thumbwise.core.findings import Finding
from thumbwise.curate.candidates import Candidate
from thumbwise.curate.checks.places import MOST_EXAMPLES, places
from thumbwise.curate.replies import Reply
from thumbwise.curate.tree import Node

# Scripts without spaces are taken a character at a time.
_WORD = re.compile(r"[^\W\u2e80-\ud7ff]+|[^\W]")
_NUMBER = re.compile(r"\d+")
_SKETCH, _COMPARED, _CHARACTERS = 4, 8, 2000
_ALIKE = 90
_RUN = 5
_CONTAINED = 0.7


def near_duplicates(kept: Sequence[Candidate]) -> Finding | None:
    """Targets with nearly the question and the answer of another, and the same numbers."""
    targets = [one for one in kept if not one.rejected and one.reply.asked]
    shortlists: defaultdict[object, list[tuple[str, str]]] = defaultdict(list)
    repeats = []
    for target in targets:
        reply = target.reply
        asked = _words(reply.asked.message.content[:_CHARACTERS] if reply.asked else "")
        said = _words((reply.correction or reply.text)[:_CHARACTERS])
        question, answer = " ".join(asked), " ".join(said)
        numbers = tuple(_NUMBER.findall(answer))
        # Texts that are alike are likely to share one of their smallest hashes.
        keys = [(numbers, hash) for words in (asked, said) for hash in _sketch(words)]
        others = {other for key in keys for other in shortlists[key][-_COMPARED:]}
        if any(_alike(question, q) and _alike(answer, a) for q, a in others):
            repeats.append(reply)
        else:
            for key in keys:
                shortlists[key].append((question, answer))
    if len(repeats) < max(3, len(targets) / 20):
        return None
    return Finding(
        "near_duplicates",
        len(repeats),
        len(targets),
        f"{len(repeats):,} of {len(targets):,} targets nearly repeat another, question and answer.",
        "They weigh as much as that many lessons. Retire the repeats that come from tests or bots.",
        places(repeats),
    )


def evaluation_overlap(kept: Iterable[Candidate], questions: Iterable[str]) -> Finding | None:
    """Targets whose conversation holds most of an evaluation question, word for word."""
    runs_of = [_runs(words) for words in {_words(question) for question in questions} if words]
    holders = defaultdict(list)
    for number, runs in enumerate(runs_of):
        for run in runs:
            holders[run].append(number)
    total = count = 0
    first: list[Reply] = []
    chat = None
    known: dict[Node, set[str]] = {}
    for target in kept:
        if target.rejected or not target.reply.context:
            continue
        total += 1
        if target.reply.chat is not chat:
            chat, known = target.reply.chat, {}
        said = _runs_down_to(target.reply.context, holders, known)
        shared = Counter(number for run in said for number in holders[run])
        if any(found >= _CONTAINED * len(runs_of[number]) for number, found in shared.items()):
            count += 1
            first = [*first, target.reply][:MOST_EXAMPLES]
    if not count:
        return None
    return Finding(
        "evaluation_overlap",
        count,
        total,
        f"{count:,} of {total:,} targets hold a question of the evaluation set.",
        "A score on those would measure recall. Retire them, or take them out of the evaluation.",
        places(first),
    )


def _runs_down_to(last: Node, wanted: Container[str], known: dict[Node, set[str]]) -> set[str]:
    """The wanted runs in the user messages of a path. `known` spares reading a message twice."""
    unread = list(takewhile(lambda node: node not in known, last.upwards()))
    for node in reversed(unread):
        above = known[node.parent] if node.parent else set()
        runs = _runs(_words(node.message.content)) if node.message.role == "user" else ()
        new = {run for run in runs if run in wanted and run not in above}
        known[node] = above | new if new else above
    return known[last]


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def _runs(words: Sequence[str], length: int = _RUN) -> set[str]:
    """A text shorter than a run is one run, so it matches only a message that is all of it."""
    runs = zip(*(words[at:] for at in range(length)), strict=False)
    return set(map(" ".join, runs)) or {" ".join(words)}


def _sketch(words: Sequence[str]) -> list[int]:
    return sorted(map(crc32, map(str.encode, _runs(words, 2))))[:_SKETCH]


def _alike(one: str, other: str) -> bool:
    return bool(ratio(one, other, score_cutoff=_ALIKE))
