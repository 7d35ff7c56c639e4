"""Command options, made from the models that validate the Python keywords."""

import functools
import inspect
import typing
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from binstan.common.errors import InputError
from binstan.common.spelling import flag

Command = Callable[..., None]


def _kinds(annotation: Any) -> list[Any]:
    """The annotation, and all that it is made of."""
    return [annotation, *(kind for part in typing.get_args(annotation) for kind in _kinds(part))]


def _takes_several(field: FieldInfo) -> bool:
    return any(typing.get_origin(kind) in (list, dict) for kind in _kinds(field.annotation))


def _only(name: str, values: list[str] | None) -> str | None:
    """The parser alone would keep the last value, and drop the others in silence."""
    if values and len(set(values)) > 1:
        remedy = "; `binstan compare` ranks several" * (name in ("family", "formula"))
        raise InputError(f"{flag(name)} is given as {' and '.join(values)}. Give one{remedy}.")
    return values[0] if values else None


def _parameter(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    kinds = _kinds(field.annotation)
    origins = [typing.get_origin(kind) for kind in kinds]
    choices = [
        c for kind in kinds if typing.get_origin(kind) is Literal for c in typing.get_args(kind)
    ]
    # Values stay text here: the model converts them, and words the errors.
    kind: Any = list[str]
    numeric = (float in kinds or int in kinds) and str not in kinds and tuple not in origins
    metavar: str | None = "|".join(choices) or ("NUMBER" if numeric else "TEXT")
    if field.annotation is bool:
        kind, metavar = bool, None
    default = f" Default: {field.default}." if field.default else ""
    option = typer.Option(
        flag(name), help=f"{field.description}{default}", metavar=metavar, rich_help_panel=panel
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def with_options(
    model: type[BaseModel],
    panel: str,
    repeatable: Collection[str] = (),
    without: Collection[str] = (),
) -> Callable[[Command], Command]:
    """Give a command that takes `**options` one option for each field of the model."""

    def add(command: Command) -> Command:
        signature = inspect.signature(command)
        declared = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        fields = {name: x for name, x in model.model_fields.items() if name not in without}
        added = [_parameter(name, field, panel) for name, field in fields.items()]
        single = [
            name
            for name, field in fields.items()
            if not (name in repeatable or field.annotation is bool or _takes_several(field))
        ]

        @functools.wraps(command)
        def checked(**options: Any) -> None:
            command(**options | {name: _only(name, options[name]) for name in single})

        checked.__signature__ = signature.replace(parameters=declared + added)  # type: ignore[attr-defined]
        checked.__annotations__ |= {parameter.name: parameter.annotation for parameter in added}
        return checked

    return add


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, [], False)}
