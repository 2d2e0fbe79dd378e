"""Opening the database, keeping its schema current, and its transactions."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError, DataError, IntegrityError

from thumbwise.core.errors import StoreError, ThumbwiseError, require_extra

REVISION = max(Path(__file__).parent.glob("migrations/versions/[0-9]*.py")).name[:4]
"""The newest migration. Reading it from the files' names saves loading Alembic on every command."""

_LOCK_WAIT_SECONDS = 600
_POSTGRES_LOCK = 0x7468756D62
_TOO_LONG_FOR_POSTGRES = "54000"


class Database:
    def __init__(self, location: Path | str) -> None:
        """`location` is a SQLite file, or the URL of a PostgreSQL database."""
        if isinstance(location, Path):
            location.touch(mode=0o600)
            url = URL.create("sqlite", database=str(location.absolute()))
            self._name = str(location)
        else:
            url = _postgres_url(location)
            self._name = url.set(query={}).render_as_string(hide_password=True)
        self._is_sqlite = isinstance(location, Path)
        self._one_writer = threading.Lock()
        # The parameters of a failed statement are chat text, which no error may show.
        self._engine = create_engine(url, hide_parameters=True, pool_pre_ping=not self._is_sqlite)
        weakref.finalize(self, self._engine.dispose)
        if self._is_sqlite:
            event.listen(self._engine, "connect", _configure_sqlite)
        with self.reading() as connection:
            current = _revision(connection) == REVISION
        if not current:
            with self.writing() as connection:
                self._migrate(connection)

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent view, which neither waits for a writer nor holds one up."""
        snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        return self._transaction("BEGIN" if self._is_sqlite else snapshot)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All or nothing, one writer at a time, since what is derived depends on other chats."""
        lock = f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})"
        opening = "BEGIN IMMEDIATE" if self._is_sqlite else lock
        # Threads queue here, since waiting in the database would use up the readers' connections.
        with self._one_writer, self._transaction(opening) as connection:
            yield connection

    def purge(self) -> None:
        """Write the tables anew, so that what was deleted is in no free page and no SQLite log."""
        sqlite = ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)")
        try:
            with self._engine.execution_options(isolation_level="AUTOCOMMIT").connect() as alone:
                for statement in sqlite if self._is_sqlite else ("VACUUM (FULL, ANALYZE)",):
                    result = alone.exec_driver_sql(statement)
                busy = self._is_sqlite and result.scalar()
        except DatabaseError:
            busy = True
        if busy:
            raise StoreError(
                f"The rows are deleted, but the files of {self._name} could not be written anew.",
                "Check that its disk has room and that nothing holds it, and run this again.",
            )

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except IntegrityError:
            raise
        except DataError:
            # The caller's fault, and the database's own words might quote the value.
            raise ThumbwiseError(
                "The database refused a value, such as a text with a NUL character.",
                "Nothing was changed. Check the ids and names that you gave.",
            ) from None
        except DatabaseError as error:
            if getattr(error.orig, "sqlstate", None) == _TOO_LONG_FOR_POSTGRES:
                raise ThumbwiseError(
                    "The database refused an id or a name as too long.",
                    "Nothing was changed. Keep each under 1,000 bytes.",
                ) from None
            reason = str(error.orig).partition("\n")[0]
            raise StoreError(
                f"The database {self._name} failed: {reason}.",
                "Nothing was changed. Check that it is a Thumbwise database, "
                "that it can be reached and that its disk has room.",
            ) from None

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config

        if (_revision(connection) or "") > REVISION:
            raise ThumbwiseError(
                f"The database {self._name} was written by a newer Thumbwise.",
                "Upgrade Thumbwise to open it. It was left untouched.",
            )
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "thumbwise.store:migrations")
        command.upgrade(settings, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _postgres_url(location: str) -> URL:
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise ThumbwiseError(
            "The setting database_url is not a PostgreSQL URL.",
            "Write it as postgresql://USER:PASSWORD@HOST/NAME, or leave it out to use SQLite.",
        )
    require_extra("postgres", "psycopg")
    return url.set(drivername="postgresql+psycopg")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # We begin transactions ourselves; the driver would not for reads or schema changes.
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")
    connection.execute("PRAGMA page_size = 16384")  # For a new file. Most chats then fit a page.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA cache_size = -65536")
