"""When two texts, or two questions, are the same."""

import re
import unicodedata
from functools import cache

FOLLOW_UP_BYTES = 24
_QUESTION_MARK = re.compile("[?？﹖¿؟՞፧\u037e⁇⁈⁉‽❓❔]")


def plain(text: str) -> str:
    """The form in which two texts that are the same are equal."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text).strip()


def plain_question(text: str) -> str:
    """Like `plain`, for user messages, where case, width and spacing do not matter either."""
    if not text.isascii():
        text = unicodedata.normalize("NFD", text.translate(_usual_widths()))
    return unicodedata.normalize("NFC", "".join(text.casefold().split()))


def means_nothing_alone(text: str) -> bool:
    """Whether a user message is as short as "continue" or "hi", and asks no question."""
    return len(plain(text).encode()) < FOLLOW_UP_BYTES and not _QUESTION_MARK.search(text)


@cache
def _usual_widths() -> dict[int, int]:
    # NFKC would do this too, but would also turn "x²" into "x2".
    forms = {code: unicodedata.decomposition(chr(code)).split() for code in range(0xFF00, 0xFFEF)}
    return {code: int(form[1], 16) for code, form in forms.items() if form}
