"""`diff`: match two sides' tables by key, and take each pair's differences."""

import logging
import shlex
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from binstan.api import split_options
from binstan.batches.options import WorkerOptions
from binstan.changes import sides
from binstan.changes.areas import is_one_area
from binstan.changes.pairs import Pair
from binstan.changes.record import TABLE, Planned
from binstan.changes.result import Changes
from binstan.changes.running import changes_of
from binstan.changes.sides import Side
from binstan.common import outputs
from binstan.common.errors import InputError
from binstan.common.geoids import area_code
from binstan.common.options import FitOptions, ReportOptions, assignments, validated
from binstan.common.periods import require_no_overlap
from binstan.common.spelling import option
from binstan.reading import ReadOptions, effect
from binstan.reading.assembly.prices import Prices
from binstan.reading.problems import shorten
from binstan.reading.request import is_literal
from binstan.results.change import Change
from binstan.results.quantities import QUANTITY_OPTIONS
from binstan.results.result import option_words
from binstan.tables import checks


def diff(
    first: Any,
    second: Any,
    /,
    *,
    scale_first: float = 1.0,
    areas: Literal["same", "different"] | None = None,
    workers: int | None = None,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> Changes:
    """What changed from the first to the second, for each table that both have.

    Each is a file, a DataFrame, a Table, a fit, or the folder of a saved fit or batch. Their bins
    may differ. `scale_first` multiplies the first's values, as for prices; thresholds are then in
    the second's units. `areas` says whether each pair is of one area at two times; by default the
    keys and the files' names decide. With `out` the results are saved there, and the same call
    resumes. `workers` is as in `batch`, and the other keywords are those of `fit`.

    >>> binstan.diff("data/incomes_2022.csv", "data/incomes_2023.csv", scale_first=1.04)
    """
    if areas not in ("same", "different", None):
        raise InputError(f"{option('areas')} cannot be {areas!r}. It is 'same' or 'different'.")
    given = {"scale_first": scale_first, "areas": areas} | options
    given = {name: value for name, value in given.items() if value is not None}
    folder = None if out is None else Path(out).expanduser()
    running = validated(WorkerOptions, {"workers": workers})
    outputs.require_apart([folder / TABLE] if folder else [], [first, second])
    factor, group = checks.setting("scale_first", scale_first), options.pop("group", None)
    reading, fitting = split_options(options)
    parsed = validated(ReadOptions, reading)
    if Prices(parsed).is_index:
        raise InputError(
            f"{option('scale', parsed.scale)} would leave each side at its own latest prices. Give "
            f"the second year's index over the first's as {option('scale_first')}."
        )
    _require_usable(options, fitting, [sides.is_fitted(x) for x in (first, second)])
    reading |= {"group": group} if group is not None else {}
    with effect.required(parsed):
        before, after = (
            _only(sides.of_fits(x), group)
            if sides.is_fitted(x)
            else sides.of_tables(x, reading, fitting)
            for x in (first, second)
        )
    pairs = _matched(before, after)
    for key, other in pairs.items():
        require_no_overlap([(area_code(key), before.file), (area_code(other), after.file)])
    seconds = set(pairs.values())
    unmatched = {
        "first": [key for key in before.fits if key not in pairs],
        "second": [key for key in after.fits if key not in seconds],
    }
    report = _report(fitting, before, after)

    def plan(key: str, other: str) -> Planned:
        try:
            origins = before.fits[key](), after.fits[other]()
        except InputError as error:
            return Change(_name(key, other), "failed", str(error))
        by_names = is_one_area((key, other), (before.file, after.file), factor != 1)
        is_same = areas == "same" if areas else by_names
        return Pair.of(_name(key, other), *origins, report, factor, is_same)

    planned = [plan(key, other) for key, other in pairs.items()]
    found = changes_of(planned, report.prob, running, folder)
    if all(change.status == "failed" for change in found):
        raise InputError(f"No pair of tables could be compared. {found[0].message}")
    paths = tuple(x for x in (first, second) if isinstance(x, str | PathLike))
    words = ["binstan", "diff", *map(str, paths)]
    words += [word for item in given.items() for word in option_words(*item)]
    command = shlex.join(words) * (len(paths) == 2)
    files = [_stamp(x) for x in (first, second) if not sides.is_fitted(x)]
    changes = Changes(found, unmatched, report.prob, paths, command, planned, files)
    for text in changes.unmatched_notes:
        logging.getLogger("binstan").warning(text)
    if folder:
        changes.save(folder)
    return changes


def _stamp(source: Any) -> dict[str, str | None]:
    """A file's path and hash, so that `rerun` can say whether it has changed."""
    if not isinstance(source, str | PathLike) or not Path(source).expanduser().is_file():
        return {"path": None, "digest": None}
    return {"path": str(source), "digest": outputs.sha256(Path(source).expanduser())}


def _name(first: str, second: str) -> str:
    is_renamed = first and second and area_code(first) != area_code(second)
    return f"{first} to {second}" if is_renamed else second or first


def _require_usable(given: dict[str, Any], options: FitOptions, is_fitted: list[bool]) -> None:
    named = [name for name, value in given.items() if value is not None]
    for name in [x for x in named if x not in ReportOptions.model_fields and all(is_fitted)][:1]:
        raise InputError(f"Both sides are fitted already, so {option(name)} cannot apply.")
    if options.is_regression or options.untruncated or options.effects:
        raise InputError(
            "diff compares single tables. For a regression, make the year a covariate."
        )
    if given.get("figures") is not None and not any(is_fitted):
        raise InputError(
            f"The files of {option('figures')} would be both sides' figures. Run a batch of each "
            "side with its own, and compare the two folders."
        )
    figures = [("known", x) for x in assignments(given.get("known") or {}).values()]
    for name, value in [("mean", given.get("mean")), *figures] if not any(is_fitted) else ():
        if value is not None and is_literal(value):
            raise InputError(
                f"A number for {option(name)} would be both sides' figure. Name a column, or fit "
                "each side alone and compare the saved runs."
            )


def _only(side: Side, group: Any) -> Side:
    if group is None:
        return side
    wanted = str(group).casefold()
    fits = {
        key: fit
        for key, fit in side.fits.items()
        if wanted in (x.casefold() for x in (key, area_code(key), side.titles.get(key, "")))
    }
    if not fits:
        listed = shorten(list(side.fits))
        raise InputError(f"{option('group')}: there is no table {group!r}. They are {listed}.")
    return side._replace(fits=fits)


def _matched(first: Side, second: Side) -> dict[str, str]:
    """The second's key for each of the first's. Two lone tables are a pair whatever their keys."""
    if len(first.fits) == len(second.fits) == 1:
        return dict(zip(first.fits, second.fits, strict=True))
    times = Counter(area_code(key) for key in first.fits.keys() ^ second.fits.keys())
    shorter = {area_code(key): key for key in second.fits if key not in first.fits}
    pairs = {
        key: key if key in second.fits else shorter[area_code(key)]
        for key in first.fits
        if key in second.fits or (times[area_code(key)] == 2 and area_code(key) in shorter)
    }
    if not pairs:
        raise InputError(
            f"No table of the first ({shorten(list(first.fits))}) has the key of one of the second "
            f"({shorten(list(second.fits))}). Name them by a column that both have, with "
            f"{option('by')}."
        )
    return pairs


def _report(given: FitOptions, *both: Side) -> ReportOptions:
    """The quantities that are asked for now, and those that a saved run was asked for."""
    every = [given, *(side.options for side in both if side.options)]
    merged: dict[str, Any] = {
        name: list(dict.fromkeys(x for options in every for x in getattr(options, name)))
        for name in QUANTITY_OPTIONS
        if name != "theil"
    }
    merged["theil"] = any(options.theil for options in every)
    merged["rebin"] = next((options.rebin for options in every if options.rebin), [])
    merged["prob"] = next((x.prob for x in every if "prob" in x.model_fields_set), None)
    return validated(ReportOptions, merged)
