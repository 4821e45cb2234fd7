"""Runs one read-only SQL statement over records, in memory."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

from reeval_cli.output.text import plain
from reeval_cli.records.queries import QUERIES
from reeval_cli.records.tables import COLUMNS, ROWS, Row
from reeval_operator.contracts.record import Record
from reeval_operator.errors import Invalid

READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


class Answer(NamedTuple):
    columns: list[str]
    rows: list[Row]


def ask(records: list[Record], question: str) -> Answer:
    """`question` is a SELECT, or the name of a ready-made one."""
    with closing(load(records)) as database:
        # An allow list, because `query_only` alone lets ATTACH and VACUUM INTO create files.
        database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY)
        database.set_progress_handler(lambda: None, 100_000)  # gives Python a moment to see Ctrl-C
        try:
            cursor = database.execute(QUERIES[question].sql if question in QUERIES else question)
            return Answer([column[0] for column in cursor.description or []], cursor.fetchall())
        except (sqlite3.Error, ValueError) as error:
            if str(error) == "interrupted":
                raise KeyboardInterrupt from error
            hint = (
                "Only SELECT is allowed."
                if "authoriz" in str(error)
                else "`reeval query` lists the tables and the ready-made queries."
            )
            raise Invalid(f"The query failed: {str(error).rstrip('.')}. {hint}") from error


def load(records: list[Record]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    with database:
        for table, columns in COLUMNS.items():
            rows = (row for record in records for row in ROWS[table](record))
            database.execute(f"CREATE TABLE {table} ({columns})")
            database.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' for _ in columns.split(','))})",
                ([plain(value) if isinstance(value, str) else value for value in row] for row in rows),
            )
    return database
