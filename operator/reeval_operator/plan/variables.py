"""A case's `$(name)` variables, as in a pod spec."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

# How many characters variables may bring in. A short text can stand for gigabytes, so this is worked out first.
MOST_IN_CASE = 4_000_000
MOST_IN_PATTERNS = 100_000  # of a case's regexes, globs and paths, which cost far more than their length
MOST_IN_RUN = 250_000_000  # over the cases of all evals

_USE = re.compile(r"(\$?)\$\(([A-Za-z_][A-Za-z0-9_]*)\)")


def expand(text: str, variables: Mapping[str, str], escape: Callable[[str], str] = str) -> str:
    """Unknown names stay as typed, and `$$(name)` gives `$(name)`."""

    def replace(use: re.Match[str]) -> str:
        if use[2] not in variables:
            return use[0]
        return use[0][1:] if use[1] else escape(variables[use[2]])

    return _USE.sub(replace, text) if variables else text


def uses(texts: Iterable[str]) -> Counter[str]:
    """How often the texts use each name."""
    return Counter(use[2] for text in texts for use in _USE.finditer(text) if not use[1])


def growth(used: Counter[str], variables: Mapping[str, str]) -> int:
    """How many characters these uses bring in."""
    return sum(used[name] * len(value) for name, value in variables.items())
