"""Checking a user's keys against a pydantic model, and saying what is wrong with them."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from planarch_dask.errors import InputError, suggestion

Model = TypeVar("Model", bound=BaseModel)
Spelling = Callable[[str], str]
"""Writes a key as the user did: quoted, or as a flag."""
QUOTED = "'{}'".format


def validated(
    model: type[Model], keys: Any, spelling: Spelling = QUOTED, *, place: str = "", **context: Any
) -> Model:
    """`place` opens the message of a fault, and `context` is for the model's validators."""
    try:
        return model.model_validate(keys, context=context)
    except ValidationError as error:
        raise InputError(f"{place and place + ': '}{explain(error, model, spelling)}") from None


def explain(error: ValidationError, model: type[BaseModel], spelling: Spelling = QUOTED) -> str:
    """A line for each faulty key."""
    schema = model.model_json_schema()
    nested = [key for table in schema.get("$defs", {}).values() for key in table.get("properties", {})]
    known = {*model.model_fields, *nested}
    faults: dict[str, str] = {}
    # A misspelt key comes first: it is often why another is missing.
    for fault in sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden"):
        *tables, last = fault["loc"] or ("",)
        unknown = fault["type"] == "extra_forbidden"
        # The location also names the members of unions and the positions in lists, which are not keys.
        key = ".".join(str(part) for part in [*tables, last] if part in known or (unknown and part is last))
        faults.setdefault(
            key, _sentence(fault, spelling(key) if key else "", nested if tables else model.model_fields)
        )
    return "\n".join(faults.values())


def _sentence(fault: Any, key: str, neighbours: Any) -> str:
    if fault["type"] == "extra_forbidden":
        return f"There is no key {key}. {suggestion(str(fault['loc'][-1]), neighbours)}"
    if fault["type"] == "missing":
        return (
            f"{key} has too few values."
            if isinstance(fault["loc"][-1], int)
            else f"{key} is missing. Add it."
        )
    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if not key:
        return f"{reason}."
    return (
        f"{key}: {reason}." if isinstance(fault["input"], dict) else f"{key} is {fault['input']!r}. {reason}."
    )
