"""Shows a run on stderr while it goes."""

import sys
import time
from collections.abc import Iterator, Sequence

from reeval_cli.output import console
from reeval_cli.progress.events import News
from reeval_operator.contracts.record import Record
from reeval_operator.errors import InfraError


def watch(updates: Iterator[Record], *, verbose: bool, warned: Sequence[str] = ()) -> Record:
    """Shows the progress in each record as it arrives, and returns the last one."""
    if console.is_terminal(sys.stderr):
        from reeval_cli.progress.live import shown_live

        updates = shown_live(updates, News(verbose=verbose, passes=False, warned=warned))
    else:
        updates = logged(updates, News(verbose=verbose, passes=True, warned=warned))
    record = None
    for record in updates:  # noqa: B007
        pass
    if record is None:
        raise InfraError("NoRecord", "The operator sent no record of the run. Try `reeval show --follow`.")
    return record


def logged(updates: Iterator[Record], news: News) -> Iterator[Record]:
    for record in updates:
        now = time.strftime("%H:%M:%S")
        console.emit([f"{now} {line}" for line in news.lines(record)], sys.stderr)
        yield record
