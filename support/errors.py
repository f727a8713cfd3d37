"""The package's exceptions, which the command line prints without a traceback."""

import difflib
import logging
from collections.abc import Iterable
from functools import cache

__all__ = [
    "BitbayesError",
    "InputError",
    "MissingToolError",
    "ToolError",
    "log_warning",
    "suggest_choice",
]


class BitbayesError(Exception):
    """The base class of every exception that bitbayes raises deliberately."""


class InputError(BitbayesError, ValueError):
    """A design, file or argument is invalid."""


class MissingToolError(BitbayesError):
    """An external program or an optional package is not installed."""


class ToolError(BitbayesError):
    """An external program failed."""


@cache
def log_warning(text: str) -> None:
    """Log `text` as a warning, once per process. By default it goes to standard error."""
    logging.getLogger("bitbayes").warning("Note: %s", text)


def suggest_choice(word: str, choices: Iterable[str]) -> str:
    """Return a hint for the unknown `word`: the closest match in `choices`, or the full list."""
    candidates = sorted(choices)
    matches = difflib.get_close_matches(word.lower(), candidates, n=1)
    return f"did you mean {matches[0]!r}?" if matches else f"choose from {', '.join(candidates)}"
