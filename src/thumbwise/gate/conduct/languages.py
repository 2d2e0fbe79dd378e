"""Whether a reply is in another language than its conversation. In doubt, it is not."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_NOT_PROSE = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]{1,200}`|https?://\S+|^(?: {4}|\t)[^\n]*", re.S | re.M
)
_ID = re.compile(r"\b[a-z_-]{0,40}\d[a-z\d_-]*", re.I)
_READ = 2000
_SCRIPTS = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "KATAKANA-HIRAGANA": "CJK", "IDEOGRAPHIC": "CJK"}
_WORDY = ("CJK", "HANGUL")
_FEWEST_LETTERS = 16
_MARGIN = 12.0
"""How much likelier, in natural logarithms, another language must be than any expected one."""


def prose(text: str) -> str:
    """Without code and addresses, which are in no language."""
    return _NOT_PROSE.sub(" ", text)


def in_another_language(reply: str, expected: Sequence[str]) -> bool:
    """`expected` are the targets and the question. The language of any of them will do."""
    reply, expected = _words(reply), [_words(text) for text in expected]
    letters, known = _letters(reply), [found for found in map(_letters, expected) if found]
    if letters.total() < _FEWEST_LETTERS or not known:
        return False
    # Every language has names and terms in Latin letters, so a third in its own script will do.
    scripts = {script for found in known for script in found if found[script] >= found.total() / 3}
    if sum(letters[script] for script in scripts) < letters.total() / 3:
        return not _only_names(reply)
    likelihoods = _likelihoods(reply)
    plausible = {
        language
        for text in expected
        if _letters(text).total() >= _FEWEST_LETTERS
        for language in _likely(_likelihoods(text))
    }
    return bool(plausible) and plausible.isdisjoint(_likely(likelihoods)) and not _only_names(reply)


def _words(text: str) -> str:
    return _ID.sub("", prose(text)[:_READ])


def _only_names(text: str) -> bool:
    """Such as "Microsoft Visual Studio Code", or a list of foreign dishes."""
    words = re.findall(r"[^\W\d_]+", text)
    return sum(word[0].isupper() for word in words) > 0.6 * len(words)


def _letters(text: str) -> Counter[str]:
    """By script. One character of Chinese, Japanese or Korean says as much as three letters."""
    found: Counter[str] = Counter()
    for letter, count in Counter(filter(str.isalpha, unicodedata.normalize("NFKC", text))).items():
        script = unicodedata.name(letter, "").partition(" ")[0]
        script = _SCRIPTS.get(script, script)
        found[script] += count * (3 if script in _WORDY else 1)
    return found


def _likely(likelihoods: dict[str, float]) -> set[str]:
    best = max(likelihoods.values())
    return {language for language, score in likelihoods.items() if score >= best - _MARGIN}


@lru_cache(maxsize=64)
def _likelihoods(text: str) -> dict[str, float]:
    import py3langid  # Its model takes a moment to load.

    return dict(py3langid.rank(text))
