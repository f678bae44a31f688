"""What the user is told: mistakes that stop the work, and notices that do not."""

import difflib
import math
import warnings
from collections.abc import Iterable
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, cast


class InputError(ValueError):
    """A mistake that the user can mend. The message names the place and the remedy."""


class StoreError(InputError):
    """A store cannot be read or written as asked."""


class ClusterError(RuntimeError):
    """The cluster failed, through no mistake in the job."""


class Notice(UserWarning):
    """Something about the input that bears on how a result should be read."""


def notify(notices: Iterable[str]) -> None:
    """Warn the caller of a public function. Tasks return their notices instead: nobody reads a worker's."""
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=3)


def some_of(names: Iterable[object], most: int = 5) -> str:
    """The first few names for a message: 'a, b and 3 more'."""
    listed = [str(name) for name in names]
    shown = ", ".join(listed[:most])
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most:,} more"


def first_notices(notices: Iterable[str], most: int, rest: str) -> list[str]:
    """The first few distinct ones. `rest` tells of the others, with {} for their count."""
    distinct = list(dict.fromkeys(notices))
    more = len(distinct) - most
    return distinct[:most] + [rest.format(counted(more, "more notice"))] * (more > 0)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows an unknown name: its likely spelling, or else the choices."""
    choices = list(choices)
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from {some_of(choices, 40)}."


def whole_number(name: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    """A count or a seed that a user gave. 1e4 will do for 10,000."""
    if not isinstance(value, Real) or not least <= float(value) <= most or value % 1 != 0:
        allowed = f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,.0f}"
        raise InputError(f"{name} is {value!r}. Give a whole number, {allowed}.")
    return cast(int, math.floor(value))


def user_path(path: str | PathLike[str]) -> Path:
    """A path that a user gave, with its ~ spelt out."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise InputError(f"{path} is in no user's home folder. For your own, start it with ~/.") from None


def counted(count: int, noun: str) -> str:
    """'1 planet' or '2,216 planets'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rough_time(seconds: float) -> str:
    """To two figures, in the largest unit of which there are two: '3.5 hours'."""
    units = ("day", 86_400), ("hour", 3600), ("minute", 60)
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("second", 1))
    count = float(f"{max(round(seconds / length, 1), 0.1):.2g}")
    return f"{count:,g} {unit}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Text from a user's file, with the control codes that a terminal would obey spelt out."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
