"""Dataclasses as versioned, strict JSON, and back."""

from __future__ import annotations

import dataclasses
import json
import math
import numbers
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from tosa_verify.errors import InputError, Location

FORMAT_VERSION = 1
Record = TypeVar("Record")
_NOT_FINITE = ("inf", "-inf", "nan")


@cache
def _stored(kind: Any) -> list[dataclasses.Field[Any]]:
    """A field that plays no part in equality is not stored."""
    return [field for field in dataclasses.fields(kind) if field.compare]


def plain(item: Any) -> Any:
    """`item` in the types that JSON has. It has no infinity or NaN, so those become strings."""
    if item is None or isinstance(item, str | bool | int):
        return item
    if isinstance(item, numbers.Integral):
        return int(item)
    if isinstance(item, numbers.Real):
        return float(item) if math.isfinite(item) else str(float(item))
    if isinstance(item, Mapping):
        return {key: plain(value) for key, value in item.items()}
    if isinstance(item, Sequence):
        return [plain(part) for part in item]
    return {field.name: plain(getattr(item, field.name)) for field in _stored(item.__class__)}


def dumps(**fields: Any) -> str:
    return json.dumps(plain({"format_version": FORMAT_VERSION, **fields}), indent=2, allow_nan=False)


class _Misfit(Exception):
    pass


_hints = cache(get_type_hints)


def _typed(hint: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        choices = [choice for choice in arguments if (choice is NoneType) == (value is None)]
        for choice in choices:
            try:
                return _typed(choice, value, where)
            except _Misfit:
                if choice is choices[-1]:
                    raise
    elif origin is Literal:
        if value in arguments:
            return value
    elif origin is Mapping and isinstance(value, dict):
        return {key: _typed(arguments[1], part, f"{where}.{key}") for key, part in value.items()}
    elif origin in (tuple, Sequence) and isinstance(value, list):
        parts = [_typed(arguments[0], part, f"{where}[{n}]") for n, part in enumerate(value)]
        return tuple(parts) if origin is tuple else parts
    elif isinstance(hint, type) and dataclasses.is_dataclass(hint) and isinstance(value, dict):
        return _record(hint, value, where)
    elif hint is float and (value in _NOT_FINITE or isinstance(value, float)):
        return float(value)
    elif origin is None and isinstance(value, int if hint is float else hint):
        return value
    raise _Misfit(f"{where} cannot be {json.dumps(value)[:40]}")


def _record(kind: Any, fields: dict[str, Any], where: str) -> Any:
    """Unknown fields are passed over, since a later release may add some under the same version."""
    given = {}
    for field in _stored(kind):
        name = f"{where}.{field.name}".lstrip(".")
        if field.name in fields:
            given[field.name] = _typed(_hints(kind)[field.name], fields[field.name], name)
        elif field.default is field.default_factory is dataclasses.MISSING:
            raise _Misfit(f"{name} is missing")
    return kind(**given)


def load(kind: type[Record], path: str | Path, what: str) -> Record:
    """The record that `dumps` wrote to `path`. `what` names such a file in messages."""
    try:
        fields = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"not valid JSON: {error.msg}", Location(str(path), error.lineno, error.colno)
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is not a {what} of tosa-verify: it has no valid format_version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade tosa-verify"
        )
    try:
        record: Record = _record(kind, fields, "")
    except _Misfit as misfit:
        raise InputError(f"{path} is not a {what} of tosa-verify: {misfit}") from None
    return record
