"""`like`: one table with the prior of a pooled batch, or of reference tables."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import pandas as pd
from pydantic_core import to_json

from binstan.common.errors import InputError, OptionError
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.pooling.collection import Collection
from binstan.pooling.like import Likeness
from binstan.pooling.pool import Pool
from binstan.pooling.terms import Terms
from binstan.reading import read_tables
from binstan.tables import Table

POOL = "pool.json"
_SHARED = {"kind", "discrete", "continuous", "truncate_below", "truncate_above", "seed"}


def require_curve(options: FitOptions, name: str) -> None:
    if options.family or options.is_regression or options.method == "mle":
        raise OptionError(
            f"{option(name)} gives the curve model its prior. Leave out any {option('family')}, "
            f"{option('formula')} and {option('method', 'mle')}."
        )


def lender(options: FitOptions) -> Callable[[Table], Table]:
    require_curve(options, "like")
    path = Path(options.like).expanduser() if isinstance(options.like, str) else None
    try:
        if path and (path / POOL).is_file():
            likeness = Likeness.from_dict(json.loads((path / POOL).read_bytes()))
        else:
            tables = _references(path) if path else [Table.from_dict(options.like)]  # type: ignore[arg-type]
            content = to_json([x.to_dict() for x in tables])
            likeness = _pooled(content, options.model_dump_json(include=_SHARED))
    except (InputError, ValueError, KeyError, TypeError) as error:
        raise OptionError(f"{option('like')} cannot be used: {error}") from None
    source = path.name if path else "the reference table"
    return lambda table: likeness.lent_to(table, options, source)


def _references(path: Path) -> list[Table]:
    if not path.is_dir():
        return list(read_tables(path).values())
    if not (path / "table.json").is_file():
        raise InputError(f"{path} is neither a saved fit nor a batch with {option('pool')}.")
    return [Table.from_dict(json.loads((path / "table.json").read_bytes()))]


@lru_cache(maxsize=4)  # a file of towns has one reference for all
def _pooled(content: bytes, shared: str) -> Likeness:
    tables, options = [*map(Table.from_dict, json.loads(content))], FitOptions(**json.loads(shared))
    collection, _ = Collection.of(lambda: tables, [], options)
    terms = Terms.of("~ 1", pd.DataFrame(index=collection.keys))
    return Pool.of(collection, terms, options).likeness
