"""Streaming the records of a JSON file: JSON Lines, one array, or one object."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO, TypeVar

import ijson
import msgspec

from thumbwise.core.errors import InputError
from thumbwise.core.files import UTF8, StrPath, open_text

T = TypeVar("T")

# An escaped backslash and a whole surrogate pair are matched only so as to be stepped over.
_ESCAPES = re.compile(
    r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u0000|u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
_SUSPECT = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_LONGEST_ESCAPE = len(r"\ud83d\ude00")
_EXPORT_AGAIN = "Export the file again, or repair the JSON at that place."


class JsonRecord(NamedTuple):
    place: int | str
    value: Any
    """The decoded JSON, or the `InputError` of a line that is not JSON."""


class JsonFile:
    """A file's records, one at a time. Half emoji and NULs become U+FFFD, and are counted."""

    def __init__(self, path: StrPath, encoding: str = UTF8) -> None:
        self.path = path
        self.encoding = encoding
        self.replaced_characters = 0

    def __iter__(self) -> Iterator[JsonRecord]:
        """Every record. A line that is not JSON is raised."""
        for record in self.tolerantly():
            if isinstance(record.value, InputError):
                raise record.value
            yield record

    def tolerantly(self) -> Iterator[JsonRecord]:
        """Every record. A line that is not JSON comes as its error, since the next may be sound."""
        self.replaced_characters = 0
        with open_text(self.path, self.encoding) as text:
            opening = text.read(4096).lstrip()
            text.seek(0)
            if opening.startswith("["):
                yield from self._stream(text, "item")
            elif _is_indented(opening):
                yield from self._stream(text, "")
            else:
                yield from self._lines(text)

    def convert(self, record: JsonRecord, shape: type[T], fix: str) -> T:
        """The record as a typed value, or an error that names the field at fault."""
        try:
            return msgspec.convert(record.value, shape, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(self.path, record.place, f"{error}.", fix) from None

    def _lines(self, text: TextIO) -> Iterator[JsonRecord]:
        for number, line in enumerate(text, 1):
            if line.isspace():
                continue
            try:
                # Files joined with `cat` carry a byte order mark at each seam.
                value = msgspec.json.decode(self.repair(line.removeprefix("\ufeff")))
            except (msgspec.DecodeError, RecursionError) as error:
                cause = f"this line is not JSON ({error})."
                value = InputError(self.path, number, cause, _EXPORT_AGAIN)
            yield JsonRecord(number, value)

    def _stream(self, text: TextIO, prefix: str) -> Iterator[JsonRecord]:
        values = ijson.items(
            ijson.from_iter(self._chunks(text)), prefix, use_float=True, multiple_values=True
        )
        count = 0
        try:
            for count, value in enumerate(values, 1):
                yield JsonRecord(f"item {count}", value)
        except ijson.JSONError as error:
            # The parser's further lines quote the file.
            reason = str(error).partition("\n")[0].partition("\\n")[0].strip(" .")
            cause = f"the JSON is damaged or cut off ({reason})."
            raise InputError(self.path, f"item {count + 1}", cause, _EXPORT_AGAIN) from None

    def _chunks(self, text: TextIO) -> Iterator[bytes]:
        while chunk := text.read(1 << 16):
            while "\\" in chunk[-_LONGEST_ESCAPE:] and (more := text.read(1 << 10)):
                chunk += more
            yield self.repair(chunk).encode()

    def repair(self, text: str) -> str:
        suspect = "\\" in text and _SUSPECT.search(text)
        return _ESCAPES.sub(self._replace, text) if suspect else text

    def _replace(self, escape: re.Match[str]) -> str:
        if escape[1] is None:
            return escape[0]
        self.replaced_characters += 1
        return "\ufffd"


def repaired(json: str) -> str:
    """JSON that came from no file, such as a request's body, with its characters as a file's."""
    return JsonFile("").repair(json)


def _is_indented(opening: str) -> bool:
    """Whether the first object goes on past its line, which in JSON Lines it cannot."""
    first, _, rest = opening.partition("\n")
    return first.rstrip().endswith(("{", "[", ",")) and not rest.startswith("{")
