"""`like`: one table with the prior of a pooled batch, or of reference tables."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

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
MOST_POOLED, MOST_FITTED = 200, 20  # of the reference tables
T = TypeVar("T")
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
        tables = _references(path) if path else [Table.from_dict(options.like)]  # type: ignore[arg-type]
        content = to_json([x.to_dict() for x in evenly(tables, MOST_POOLED)])
        likeness = _likeness(content, options.model_dump_json(include=_SHARED))
    except (InputError, ValueError, KeyError, TypeError) as error:
        raise OptionError(f"{option('like')} cannot be used: {error}") from None
    source = path.name if path else "the reference table"
    return lambda table: likeness.lent_to(table, options, source)


def evenly(items: list[T], most: int = MOST_FITTED) -> list[T]:
    """Return at most this many of the items, from all over the list."""
    return items[:: math.ceil(len(items) / most) or 1]


def _references(path: Path) -> list[Table]:
    if not path.is_dir():
        return list(read_tables(path).values())
    if (path / "table.json").is_file():
        return [_alone(json.loads((path / "table.json").read_bytes()))]
    if not (path / POOL).is_file():
        raise InputError(f"{path} is neither a saved fit nor a batch with {option('pool')}.")
    if "references" in (saved := json.loads((path / POOL).read_bytes())):
        return [Table.from_dict(x) for x in saved["references"]]
    # Up to format 3, the file held a prior of another model. So its tables are pooled again.
    stored = pd.read_parquet(path / "tables.parquet").query("error.isna()")["table"]
    frame = {name: saved["frame"][name] for name in ("kind", "discrete")}
    return [replace(_alone(json.loads(x)), borrowed=frame) for x in evenly([*stored], MOST_POOLED)]


def _alone(saved: dict[str, Any]) -> Table:
    return replace(Table.from_dict(saved), borrowed={})


@lru_cache(maxsize=4)  # a file of towns has one reference for all
def _likeness(content: bytes, shared: str) -> Likeness:
    tables, options = [*map(Table.from_dict, json.loads(content))], FitOptions(**json.loads(shared))
    if "frame" in tables[0].borrowed:
        return Likeness.of(tables, options)
    if read_as := tables[0].borrowed:  # as a pool of format 3 read them
        how = "discrete" if read_as["discrete"] else "continuous"
        options = FitOptions(**{"kind": read_as["kind"], how: True, "seed": options.seed})
    collection, _ = Collection.of(lambda: tables, [], options)
    if len(collection.keys) == 1:
        alone = replace(collection.usual, borrowed={"frame": collection.frame.to_dict()})
        return Likeness.of([alone], options)
    pool = Pool.of(collection, Terms.of("~ 1", pd.DataFrame(index=collection.keys)), options)
    by_key, chosen = {x.name: x for x in tables}, evenly([*enumerate(collection.keys)])
    return Likeness.of([pool.lent_to(by_key[key], k, options.seed) for k, key in chosen], options)
