"""Turns a failure of a `reeval cluster` command into a message and an exit code."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

INFRA_ERROR = 3


class ClusterError(Exception):
    """A failure whose message tells the user the cause and the fix."""


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(INFRA_ERROR) from None
