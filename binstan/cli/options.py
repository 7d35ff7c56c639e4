"""Command options, made from the models that validate the Python keywords."""

import inspect
import typing
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, TypeVar

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from binstan.options import flag

Command = TypeVar("Command", bound=Callable[..., None])


def _kinds(annotation: Any) -> list[Any]:
    """The annotation, and all that it is made of."""
    return [annotation, *(kind for part in typing.get_args(annotation) for kind in _kinds(part))]


def _parameter(name: str, field: FieldInfo, panel: str, repeatable: bool) -> inspect.Parameter:
    kinds = _kinds(field.annotation)
    origins = [typing.get_origin(kind) for kind in kinds]
    choices = [
        c for kind in kinds if typing.get_origin(kind) is Literal for c in typing.get_args(kind)
    ]
    # Values stay text here: the model converts them, and words the errors.
    kind: Any = list[str] if repeatable or list in origins or dict in origins else str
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
    model: type[BaseModel], panel: str, repeatable: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command that takes `**options` one option for each field of the model."""

    def add(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = [
            _parameter(name, field, panel, name in repeatable)
            for name, field in model.model_fields.items()
        ]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ |= {parameter.name: parameter.annotation for parameter in added}
        return command

    return add


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, [], False)}
