"""Finding the values in the texts of one chat. Most have none, which must be quick to tell."""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from thumbwise.curate.privacy import numbers, phones, secrets
from thumbwise.curate.privacy.values import Value, digits_of, view_of

_Sign = Callable[[str], bool]

_DIGITS = bytes.maketrans(string.digits.encode(), b"0" * 10)
_IN_KEYS = (string.ascii_letters + string.digits + "_-+/=.").encode()
_KEY_CHARACTERS = bytes.maketrans(_IN_KEYS, b"a" * len(_IN_KEYS))
_SHORTEST_KEY = b"a" * 15
_SHORTEST_NUMBER = b"0" * numbers.FEWEST_DIGITS
_SHORTEST_REPEATED = 6
_IN_WORD = re.compile("[A-Za-z0-9]")
_OPENING = re.compile(rf"(?<!{_IN_WORD.pattern})(?=(.{{{_SHORTEST_REPEATED}}}))", re.DOTALL)
_AT_OPENINGS = {sign[0] for sign in secrets.AT_SIGNS}
_NOTHING: Mapping[str, Value] = {}


def values_by_text(
    texts: Collection[str], region: str | None, *, numbers_only: bool = False
) -> dict[str, list[Value]]:
    """For each text that has any, its values in order, placed in the text's view.

    What a label gives away in one text is found without it in the others.
    """
    whole = view_of("\n".join(texts)).text
    signs = [sign for sign in ([_may_have_number] if numbers_only else _SIGNS) if sign(whole)]
    if not signs:
        return {}
    views = {text: view_of(text).text for text in texts}
    first = [list(_values_in(view, region, _NOTHING, signs)) for view in views.values()]
    if not any(first):
        return {}
    known = {value.key: value for values in first for value in _apart(values)}
    found = {}
    repeated = {k for k, v in known.items() if v.kind == "secret" and len(k) >= _SHORTEST_REPEATED}
    lengths = defaultdict(set)
    for secret in repeated:
        lengths[secret[:_SHORTEST_REPEATED]].add(len(secret))
    for text, view in views.items():
        repeats = _repeats(view, repeated, lengths) if repeated else ()
        found[text] = _apart([*_values_in(view, region, known, signs), *repeats])
    return {text: values for text, values in found.items() if values}


def _repeats(text: str, known: set[str], lengths: Mapping[str, set[int]]) -> Iterator[Value]:
    """`lengths` go by how the secrets begin, so that the time does not grow with their number."""
    done = 0
    for opening in _OPENING.finditer(text):
        start = opening.start()
        if opening[1] in lengths and start >= done:
            for end in sorted((start + length for length in lengths[opening[1]]), reverse=True):
                if end <= len(text) and text[start:end] in known and not _IN_WORD.match(text, end):
                    yield Value(start, end, "secret", text[start:end])
                    done = end
                    break


def may_have_secret(texts: Iterable[str]) -> bool:
    """If not, `values_by_text` finds at most numbers in them."""
    whole = view_of("\n".join(texts)).text
    return _may_have_label(whole) or _may_have_key(whole) or _may_have_address(whole)


def may_have_number(texts: Iterable[str]) -> bool:
    return _may_have_number(view_of("\n".join(texts)).text)


def keys_of(spelled: str, region: str | None) -> set[str]:
    """The keys that a value may have, when it is given with nothing around it."""
    plain = view_of(spelled.strip()).text
    keys = {plain, plain.casefold(), *(v.key for v in _apart(_values_in(plain, region, _NOTHING)))}
    if re.fullmatch(r"[\d ()./+-]+", plain):
        keys |= {digits_of(plain), phones.as_labelled(plain, region).national}
    return keys | {numbers.compact(plain)}


def _may_have_key(text: str) -> bool:
    return _SHORTEST_KEY in text.encode("utf-8", "replace").translate(_KEY_CHARACTERS)


def _may_have_address(text: str) -> bool:
    # One character is found many times faster than several.
    return any(map(text.__contains__, _AT_OPENINGS)) and any(
        map(text.__contains__, secrets.AT_SIGNS)
    )


def _may_have_label(text: str) -> bool:
    return any(map(text.lower().__contains__, secrets.LABEL_STEMS))


def _may_have_number(text: str) -> bool:
    return _SHORTEST_NUMBER in text.encode("utf-8", "replace").translate(_DIGITS, b" ./()-")


_SIGNS = (_may_have_key, _may_have_address, _may_have_label, _may_have_number)


def _values_in(
    text: str, region: str | None, known: Mapping[str, Value], signs: Iterable[_Sign] = _SIGNS
) -> Iterator[Value]:
    """Each finder runs only after its sign, a test of about a nanosecond a character."""
    for sign in signs:
        if not sign(text):
            continue
        if sign is _may_have_key:
            yield from secrets.keys_in(text)
        elif sign is _may_have_address:
            yield from secrets.passwords_in_urls(text)
            yield from secrets.addresses_in(text)
        elif sign is _may_have_label:
            yield from secrets.labelled_secrets(text)
        else:
            yield from numbers.ibans_in(text)
            yield from numbers.lettered_ids_in(text, known)
            yield from numbers.numbers_in(text, region, known)


def _apart(values: Iterable[Value]) -> list[Value]:
    """Where two overlap, the one that was found first stands, since the surer finders run first."""
    taken: set[int] = set()
    standing = []
    for value in values:
        if taken.isdisjoint(places := range(value.start, value.end)):
            taken.update(places)
            standing.append(value)
    return sorted(standing, key=lambda value: value.start)
