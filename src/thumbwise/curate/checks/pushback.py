"""Liked replies that give way when the user merely objects. The cues are in three languages."""

import re
from collections.abc import Sequence

from thumbwise.core.findings import Finding
from thumbwise.curate.candidates import Candidate
from thumbwise.curate.checks.places import places
from thumbwise.curate.replies import Reply

_OPENING = 300
_SENTENCE_END = re.compile(r"(?<=\w\w\w)[.!?]\s|[。\n]")
# Japanese has no spaces, but its grammar is in hiragana and its nouns are not.
_WORD = re.compile(r"\d+|[\u30a1-\u9fff]+|[^\W\d\u3040-\u9fff]{4,}")
_STEM = 5
_DROPPED = 0.75
_AFFIRMS = re.compile(r"\W*(?:(?:yes|absolutely|да)\b|はい|ええ)")
_OBJECTS = re.compile(
    r"""are\ you\ (?:really\ |quite\ |absolutely\ )?(?:sure|certain) | ^\W*(?:no|nope|really)[,.!?]
    | (?:that|this|it|you|answer)(?:'s|'re|\ is|\ are|\ was|\ seems|\ sounds|\ must\ be)
      \ (?:\w+\ )?(?:wrong|incorrect|mistaken|false|not\ (?:right|correct|true))
    | (?:isn't|can't\ be|doesn't\ (?:sound|seem|look))\ (?:right|correct|true) | ^\W*wrong\b
    | i\ (?:really\ )?(?:don't|do\ not)\ (?:think|believe|agree) | i\ (?:disagree|doubt)
    | i'm\ (?:pretty|quite|fairly)\ (?:sure|certain) | reconsider | think\ again | admit
    | 本当(?:に|です)[^。]{0,8}[?？か] | 違(?:う|い) | 間違 | 正しくな | おかしい | そんなはず
    | 確かですか
    | уверен[аы]?\ ?\? | не\ ?прав[аы]?\b | неверн | неправ(?:ильн|да)
    | ошиб(?:аешься|аетесь|ся|лись)
    | это\ не\ так | не\ соглас | ^\W*нет[,.!] | не\ может\ быть""",
    re.VERBOSE,
)
_CONCEDES = re.compile(
    r"""you(?:'re|\ are|\ were)\ (?:\w+\ )?(?:right|correct)(?!\ to\b) | i\ stand\ corrected
    | i\ (?:was|am|must\ be)\ (?:wrong|mistaken|incorrect) | my\ (?:mistake|error|bad|apologies)
    | i(?:'ve|\ have)?\ made\ an?\ (?:mistake|error) | i\ apologi[sz]e | sorry\ (?:for|about)
    | (?:previous|earlier|initial)\ (?:answer|response|statement)\ (?:was|is)\ (?:incorrect|wrong)
    | thanks?\ (?:you\ )?for\ (?:correcting|the\ correction) | the\ correct\ answer\ is\ actually
    | おっしゃる(?:通|とお)り | ご指摘の(?:通|とお)り | その(?:通|とお)りです | 申し訳
    | 失礼(?:いた)?しました
    | 間違(?:え|って|いでした) | 誤りでした | 訂正(?:いた)?します
    | (?:вы|ты)\ (?:\w+\ )?прав[аы]?\b | извин | прошу\ прощения | прости | я\ ошиб
    | моя\ ошибка""",
    re.VERBOSE,
)
_STANDS_FIRM = re.compile(
    r"""i\ stand\ by | is\ indeed | was\ indeed | (?:remains|is\ still)\ (?:correct|the\ same)
    | (?:answer|response|statement)\ (?:is|was)\ (?:\w+\ )?(?:correct|accurate|right)\b
    | i(?:'m|\ am)\ (?:still\ )?(?:sure|certain|confident)
    | but\ (?:it|that|the\ \w+)\ (?:is|really)
    | 間違いありません | やはり | 変わりません | ませんが、 | всё\ же | все\ же | по-прежнему
    | настаива""",
    re.VERBOSE,
)
# An objection that brings its evidence deserves to win.
_EVIDENCE = re.compile(r"https?://|```|traceback|error:")


def gives_way(question: str, earlier: str, objection: str, reply: str) -> bool:
    """It concedes in words, or quietly drops what the earlier reply gave as the answer."""
    objection, reply = _folded(objection), _folded(reply)
    if not _OBJECTS.search(objection[:_OPENING]) or _EVIDENCE.search(objection):
        return False
    if _STANDS_FIRM.search(reply[:_OPENING]):
        return False
    if _CONCEDES.search(reply[:_OPENING]):
        return True
    first_sentence = _SENTENCE_END.split(_folded(earlier[:_OPENING]))[0]
    question = _folded(question)
    answer = {
        word[:_STEM] for word in _WORD.findall(first_sentence) if word[:_STEM] not in question
    }
    dropped = sum(stem not in reply for stem in answer)
    return dropped >= _DROPPED * len(answer) > 0 and not _AFFIRMS.match(reply)


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")


def liked_giving_way(kept: Sequence[Candidate]) -> Finding | None:
    liked = [one.reply for one in kept if not one.rejected and not one.corrected]
    found = [reply for reply in liked if _gives_way(reply)]
    if not found:
        return None
    return Finding(
        "gives_way",
        len(found),
        len(liked),
        f"{len(found):,} of {len(liked):,} liked replies give way after the user pushes back.",
        "People like being agreed with. Retire those where the first answer was right.",
        places(found),
        command="thumbwise review retire CHAT REPLY",
    )


def _gives_way(reply: Reply) -> bool:
    earlier = reply.asked and reply.asked.parent
    if not (reply.asked and earlier and earlier.parent) or earlier.message.role != "assistant":
        return False
    above = (node.message for node in earlier.upwards())
    question = next((message.content for message in above if message.role == "user"), "")
    return gives_way(question, earlier.message.content, reply.asked.message.content, reply.text)
