"""Whether a variant did better than its baseline. Pure; docs/statistics.md has the method and its limits."""

from .comparison import UNDECIDED, Effect, compare, compare_sequentially, words
from .interval import rate_interval
from .schedule import looks
from .tally import Grid, Outcomes

__all__ = [
    "UNDECIDED",
    "Effect",
    "Grid",
    "Outcomes",
    "compare",
    "compare_sequentially",
    "looks",
    "rate_interval",
    "words",
]
