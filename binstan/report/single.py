"""The report of one fit, regression or comparison."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from binstan import plots
from binstan.report.answers import answer
from binstan.report.pages import destination, publish, render
from binstan.report.trust import findings, other_notes
from binstan.results.comparison import Comparison
from binstan.results.estimates import as_text_frame
from binstan.results.fit import Fit
from binstan.results.regression import RegressionFit
from binstan.results.result import METHOD_NAMES, Result
from binstan.tables.numbers import show

MOST_CELLS, MOST_IN_NOTEBOOK = 200, 30
CAPTIONS = {
    "density": "The table under the fitted distribution. The area of a bar is its share.",
    "posterior": "How probable each value of a quantity is, given the table.",
    "check": "Observed counts against those that the model predicts for a table of this size.",
    "cdf": "The share of values up to each value, by the fit and by the table alone.",
    "trace": "The sampler's draws in order. Chains that have converged overlap, with no trend.",
    "forest": "The coefficients, and any standard deviations between groups.",
    "pooling": "Each group's estimate from its own counts alone, and in the regression.",
    "effect": "The mean across one covariate, with the others at typical values.",
    "ranking": "The models by how well they predict an individual who was left out.",
    "overlay": "The best models over the table.",
}


def write(
    result: Result, path: str | PathLike[str], images: Mapping[str, bytes] | None = None
) -> Path:
    """One HTML file that needs no network. `images` are those of `plots.images`."""
    path, found = destination(path), findings(result)
    page = render(
        "result.html",
        **_summary(result),
        answer=answer(result),
        findings=found,
        notes=other_notes(result),
        cells=_cells(result) if isinstance(_fits(result)[0][1], RegressionFit) else None,
        images=[*(plots.images(result) if images is None else images).items()],
        captions=CAPTIONS,
        fits=_fits(result),
        sources=_sources(result),
    )
    return publish(page, path)


def notebook_html(result: Result) -> str:
    """The estimates and notes, without plots."""
    return render("notebook.html", **_summary(result), most=MOST_IN_NOTEBOOK)


def _summary(result: Result) -> dict[str, Any]:
    if isinstance(result, Comparison):  # too wide for one table
        frame = result.text_frame()
        ranks = frame[frame["status"] != ""].drop(columns=result.quantities)
        names = result.quantities
        tables = [ranks, *(frame[names[k : k + 2]] for k in range(0, len(names), 2))]
    else:
        assert isinstance(result, Fit)
        tables = [as_text_frame(result.default_estimates)]
    groups = _groups(result) if isinstance(result, RegressionFit) else None
    cells = [str(cell) for t in [*tables, groups] if t is not None for cell in t.to_numpy().flat]
    return {
        "result": result,
        "size": f"{result.table.sample_counts().sum():,.0f}",
        "method": METHOD_NAMES[_fits(result)[0][1].run.method],
        "level": f"{result.options.prob * 100:g}%",
        "tables": tables,
        "groups": groups,
        "starred": any(cell.endswith("*") for cell in cells),
    }


def _fits(result: Result) -> list[tuple[str, Fit]]:
    if isinstance(result, Comparison):
        return list(result.fits.items())
    assert isinstance(result, Fit)
    return [("", result)]


def _groups(fit: RegressionFit) -> pd.DataFrame | None:
    rows = {
        group: {e.quantity: e.with_interval for e in estimates}
        for group, estimates in fit.group_estimates.items()
    }
    by = ":".join(fit.grouping(None))
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(by) if rows else None


def _cells(result: Result) -> pd.DataFrame:
    """A regression's first rows, with their covariates."""
    fit, table = _fits(result)[0][1], result.table
    assert isinstance(fit, RegressionFit)
    columns = {"lower": table.lower, "upper": table.upper, "count": table.counts}
    if fit.regression.family.discrete:
        first, last = table.integer_bounds()
        columns = {"first": first.clip(0), "last": last, "count": table.counts}
    bins = pd.DataFrame({name: map(show, values[:MOST_CELLS]) for name, values in columns.items()})
    covariates = fit.covariates.head(MOST_CELLS).reset_index(drop=True).astype(str)
    labels = pd.Index(table.labels[:MOST_CELLS], name="label")
    return pd.concat([bins, covariates], axis=1).set_axis(labels)


def _sources(result: Result) -> list[tuple[str, str, bool]]:
    """Name, text and whether to show it unfolded: the program, then the main family's file."""
    fits = [fit for _, fit in _fits(result)]
    best, shown = fits[0], [fits[0].run.program]
    shown += [name for name in best.run.sources if Path(name).stem in [*best.families][:1]]
    sources = {name: text for fit in reversed(fits) for name, text in fit.run.sources.items()}
    names = [name for name in dict.fromkeys([*shown, *sorted(sources)]) if name in sources]
    return [(name, sources[name], name in shown) for name in names]
