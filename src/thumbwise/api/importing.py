"""Importing exports. All the files of one import land whole, or not at all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import Connection

from thumbwise.api import deriving
from thumbwise.api.deriving import ExampleChanges
from thumbwise.api.forgetting import admitted
from thumbwise.core.collector import collecting_seldom
from thumbwise.core.digests import digest
from thumbwise.core.errors import InputError, ThumbwiseError
from thumbwise.core.files import StrPath
from thumbwise.core.progress import progress
from thumbwise.core.records import Chat, Rating, Record
from thumbwise.core.source_settings import ReadOptions
from thumbwise.curate.adopting import adopt
from thumbwise.curate.docket import Docket
from thumbwise.curate.merging import clear_absent, clear_clicks, merge_all
from thumbwise.sources import Damaged, Export, native, open_export
from thumbwise.store import conversations, cursors, facts, ledger
from thumbwise.store.bulk import batches

# Beyond these shares it is the file that is wrong, not a few of its chats.
_MOST_DAMAGED = 0.5
_MOST_UNREADABLE = 0.05
# A row of a feedback export can hold a whole chat, so few are kept in memory at once.
_CHATS_AT_ONCE = 500
_CHARACTERS_AT_ONCE = 10**7


class Skipped(Record):
    file: str
    place: int | str | None
    chat: str | None
    cause: str


class ImportedFile(Record):
    file: str
    source: str
    chats: int
    skipped: int
    replaced_characters: int
    """Half emoji and NULs, which became U+FFFD."""


class ImportReport(Record):
    files: list[ImportedFile]
    new_chats: int
    new_ratings: int
    examples: ExampleChanges
    skipped: list[Skipped]
    unmatched_ratings: int
    """Ratings in the workspace whose reply no import has brought yet."""


def open_exports(
    files: Sequence[StrPath], source: str | None, options: ReadOptions, *, complete: bool
) -> list[Export]:
    """Recognise every file before any is read, so that a wrong one fails at once."""
    if not files:
        raise ThumbwiseError("There is nothing to import.", "Name at least one file.")
    exports = [open_export(file, source, options) for file in files]
    if complete and len(exports) > 1:
        raise ThumbwiseError("--complete takes one file.", "Import the others without it.")
    if complete and exports[0].source == native.SOURCE:
        raise ThumbwiseError(
            "In Thumbwise's own format ratings only accumulate, so --complete does not apply.",
            'To take a rating back, import one of the kind "clear".',
        )
    return exports


@collecting_seldom()
def import_exports(
    connection: Connection, exports: Sequence[Export], *, complete: bool, skip_invalid: bool
) -> ImportReport:
    importer = _Importer(connection, complete, skip_invalid)
    first = facts.next_key(connection)
    files = [importer.read(export) for export in exports]
    new = range(first, first + importer.new_chats)
    changes = deriving.derive_groups(connection, importer.stale, new)
    return ImportReport(
        files,
        importer.new_chats,
        importer.new_ratings,
        changes,
        importer.skipped,
        ledger.unmatched_ratings(connection),
    )


def save_chats(
    connection: Connection,
    stored: dict[int, Chat],
    changed: dict[int, Chat],
    new: list[Chat],
    writer: str = "",
    copy_digests: Mapping[str, str] | None = None,
) -> set[int]:
    """Store merged and new chats, and return the keys to give to `derive_groups`."""
    # Otherwise a person could post chats under ids to come, and read what then arrives.
    rewritten = (key for key, chat in changed.items() if _said(chat) != _said(stored[key]))
    conversations.take_from_people(connection, rewritten, writer)
    facts.update(connection, [(key, stored[key], chat) for key, chat in changed.items()])
    stale = deriving.regroup(connection, changed)
    return stale | deriving.derive_new(connection, facts.add(connection, new, copy_digests or {}))


def _said(chat: Chat) -> list[object]:
    return [(m.id, m.content, m.tool_calls, m.passages) for m in chat.messages]


def _few_at_once(chats: Iterator[Chat]) -> Iterator[list[Chat]]:
    few: list[Chat] = []
    ids: set[str] = set()
    characters = 0
    for chat in chats:
        few.append(chat)
        ids.add(chat.id)
        for message in chat.messages:
            characters += len(message.content)
            if message.passages:
                characters += sum(len(one.text) for one in message.passages)
        if len(ids) == _CHATS_AT_ONCE or characters > _CHARACTERS_AT_ONCE:
            yield few
            few, ids, characters = [], set(), 0
    yield few


class _Importer:
    def __init__(self, connection: Connection, complete: bool, skip_invalid: bool) -> None:
        self._connection = connection
        self._complete = complete
        self._skip_invalid = skip_invalid
        self.stale: set[int] = set()
        self.skipped: list[Skipped] = []
        self.new_chats = self.new_ratings = 0

    def read(self, export: Export) -> ImportedFile:
        file = str(export.path)
        batch = facts.begin_import(self._connection, file, export.source)
        damaged: list[Damaged] = []
        present: defaultdict[str, set[Rating]] = defaultdict(set)
        ids: set[str] = set()
        with progress(f"Reading {file}") as advance:
            for copies in _few_at_once(self._sound_chats(export, damaged)):
                self._merge(copies, batch)
                ids.update(copy.id for copy in copies)
                for copy in copies if self._complete else ():
                    present[copy.id].update(copy.ratings)
                advance(len(copies))
        if self._complete:
            if first := next((one for one in damaged if not one.leftover), None):
                fix = "A file with damaged chats is not complete: import it without --complete."
                raise InputError(file, first.place, first.cause, fix)
            self._clear_absent(export, present, batch)
        self._clear_vanished(export, batch)
        for one in damaged:
            place = None if export.pulled else one.place
            self.skipped.append(Skipped(file, place, one.chat_id, one.cause))
        return ImportedFile(file, export.source, len(ids), len(damaged), export.replaced_characters)

    def _sound_chats(self, export: Export, damaged: list[Damaged]) -> Iterator[Chat]:
        """Sets damaged chats aside, and raises at the end if the file as a whole is at fault."""
        sound, record = 0, None
        for record in export:
            if isinstance(record, Damaged):
                damaged.append(record)
            else:
                sound += 1
                yield record
        damaged = [one for one in damaged if not one.leftover]
        if not damaged or export.pulled or (self._skip_invalid and sound):
            return
        unreadable = [one for one in damaged if one.unreadable]
        total = sound + len(damaged)
        if isinstance(record, Damaged) and record.unreadable:
            worst = record  # The file was cut off, and how much is missing is unknown.
        elif len(unreadable) > _MOST_UNREADABLE * total:
            worst = unreadable[0]
        elif len(damaged) >= _MOST_DAMAGED * total:
            worst = damaged[0]
        else:
            return
        others = f" {len(damaged):,} of {total:,} records are damaged." if len(damaged) > 1 else ""
        skip = " Or pass --skip-invalid to import the rest." if sound else ""
        raise InputError(export.path, worst.place, worst.cause + others, worst.fix + skip)

    def _merge(self, copies: Sequence[Chat], batch: int) -> None:
        copies = admitted(self._connection, copies)
        by_name: dict[tuple[str, str], list[Chat]] = {}
        for copy in copies:
            by_name.setdefault((copy.source, copy.id), []).append(copy)
        known = facts.known_copies(self._connection, {id for _, id in by_name})
        new, digests, touched = [], {}, {}
        for name, own in by_name.items():
            key, made_from = known.get(name, (None, None))
            if key is None:
                new.append(self._merged(None, own, batch))
                if len(own) == 1 and not own[0].decisions:
                    digests[own[0].id] = digest(own)
            elif made_from is None or made_from != digest(own):
                touched[key] = own
        stored = facts.load(self._connection, touched)
        merged = {key: self._merged(stored[key], own, batch) for key, own in touched.items()}
        self._save(stored, merged, new, digests)

    def _merged(self, chat: Chat | None, copies: Sequence[Chat], batch: int) -> Chat:
        chat = merge_all(chat, copies, batch)
        offered = [decision for copy in copies for decision in copy.decisions]
        if not offered:
            return chat
        docket = Docket(chat)
        for decision in offered:
            try:
                adopt(docket, decision)
            except ThumbwiseError as error:
                cause = f"the correction of {decision.reply} was left out. {error.cause}"
                self.skipped.append(Skipped(chat.source, None, chat.id, cause))
        return docket.chat

    def _clear_absent(
        self, export: Export, present: defaultdict[str, set[Rating]], batch: int
    ) -> None:
        times = (rating.at for ratings in present.values() for rating in ratings if rating.at)
        at = export.exported_at or max(times, default=None)
        for keys in batches(facts.all_keys(self._connection, export.source)):
            stored = facts.load(self._connection, keys)
            cleared = {k: clear_absent(c, present[c.id], at, batch) for k, c in stored.items()}
            self._save(stored, cleared, [])

    def _clear_vanished(self, export: Export, batch: int) -> None:
        clicks = export.vanished
        for keys in batches(cursors.chats_with_clicks(self._connection, export.source, clicks)):
            stored = facts.load(self._connection, keys)
            self._save(stored, {k: clear_clicks(c, clicks, batch) for k, c in stored.items()}, [])

    def _save(
        self,
        stored: dict[int, Chat],
        merged: dict[int, Chat],
        new: list[Chat],
        digests: Mapping[str, str] | None = None,
    ) -> None:
        changed = {key: chat for key, chat in merged.items() if chat != stored[key]}
        if not (changed or new):
            return
        self.stale |= save_chats(self._connection, stored, changed, new, "", digests)
        self.new_chats += len(new)
        self.new_ratings += sum(len(chat.ratings) for chat in (*new, *changed.values()))
        self.new_ratings -= sum(len(stored[key].ratings) for key in changed)
