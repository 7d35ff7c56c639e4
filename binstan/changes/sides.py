"""One side of a difference: what each key's fit comes from."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from binstan import api, engine
from binstan.batches.folder import DRAWS, stored_tables
from binstan.batches.jobs import Job, decode, encode
from binstan.batches.parts import Part, Unreadable
from binstan.changes.pairs import FitSource, Unfitted, best
from binstan.common.errors import InputError
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.common.text import file_name
from binstan.reading import read_tables
from binstan.runs.manifest import MANIFEST, read_manifest
from binstan.tables import Table


class Side(NamedTuple):
    fits: dict[str, Callable[[], FitSource]]
    titles: dict[str, str]
    options: FitOptions | None = None  # of a saved run or a finished fit
    file: str = ""  # from which its tables were read, if that is known


def is_fitted(source: Any) -> bool:
    is_folder = isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir()
    return is_folder or isinstance(source, api.Fit | api.Comparison)


def of_tables(source: Any, reading: dict[str, Any], options: FitOptions) -> Side:
    tables = read_tables(source, **reading)
    if len(tables) > 1 and options.method is None:  # as in a batch
        options = options.model_copy(update={"method": "importance"})

    sources = engine.read_sources(options.stan) if options.stan else None

    def fitted(key: str) -> FitSource:
        return Unfitted(*encode(tables[key]), options, sources)

    keys = [*tables, *tables.empty]
    file = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    return Side(
        {x: partial(fitted, x) for x in keys}, {x: tables.title(x) for x in keys}, None, file
    )


def of_fits(source: Any) -> Side:
    """A fit, a comparison's best, a batch, or the folders that `fit` saves for several tables."""
    if not isinstance(source, str | os.PathLike):
        fit = best(source)
        name, file = fit.table.name, fit.origin.path or ""
        return Side({name: lambda: fit}, {name: fit.table.title}, fit.options, file)
    folder = Path(source).expanduser()
    inside = [] if (folder / MANIFEST).exists() else sorted(folder.glob(f"*/{MANIFEST}"))
    if inside:
        return _of_folders([path.parent for path in inside])
    manifest = read_manifest(folder)
    return _of_batch(folder, manifest) if manifest["kind"] == "batch" else of_fits(api.load(folder))


def _of_folders(folders: list[Path]) -> Side:
    side = Side({}, {})
    for folder in folders:
        saved = of_fits(folder)
        if twice := side.fits.keys() & saved.fits.keys():
            raise InputError(f"{folder.parent} holds several runs of {min(twice)!r}. Name one.")
        side.fits.update(
            dict.fromkeys(saved.fits, partial(Path, folder)) if len(saved.fits) == 1 else saved.fits
        )
        side = saved._replace(fits=side.fits, titles=side.titles | saved.titles)
    return side


def _of_batch(folder: Path, manifest: dict[str, Any]) -> Side:
    """Without saved draws, its stored tables are fitted again as the batch fitted them."""
    if len(manifest["parts"]) > 1:
        raise InputError(
            f"The batch in {folder} has several datasets or models. Give one of them: a folder "
            f"under {DRAWS}, which {option('save_draws', True)} writes."
        )
    part = Part(**manifest["parts"][0])
    draws = folder.joinpath(DRAWS, *(file_name(x) for x in (part.dataset, part.model) if x))

    def fitted(job: Job | Unreadable) -> FitSource:
        if isinstance(job, Unreadable):
            raise InputError(job.reason)
        if (draws / file_name(job.key) / MANIFEST).exists():
            return draws / file_name(job.key)
        return Unfitted(job.table, job.covariates, *job.model[:2])

    jobs = list(part.jobs(stored_tables(folder, manifest), {}))
    tables = (decode(job.table, None) for job in jobs if isinstance(job, Job))
    titles = {table.name: table.title for table in tables if isinstance(table, Table)}
    file = part.input.get("path") or ""
    return Side({job.key: partial(fitted, job) for job in jobs}, titles, part.fit_options, file)
