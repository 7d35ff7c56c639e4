"""The report of one fit, regression or comparison."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from binstan import plots
from binstan.report.answers import answer
from binstan.report.pages import destination, publish, render
from binstan.report.trust import findings, other_notes
from binstan.results.result import METHOD_NAMES, Result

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
    "contours": "The table under the fitted distribution, with the percentiles of y along x.",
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
        cells=result.main_fit.cell_table(MOST_CELLS),
        images=[*(plots.images(result) if images is None else images).items()],
        captions=CAPTIONS,
        fits=[*result.named_fits.items()],
        sources=_sources(result),
    )
    return publish(page, path)


def notebook_html(result: Result) -> str:
    """The estimates and notes, without plots."""
    return render("notebook.html", **_summary(result), most=MOST_IN_NOTEBOOK)


def _summary(result: Result) -> dict[str, Any]:
    tables, groups = result.text_tables(), result.group_table()
    cells = [str(cell) for t in [*tables, groups] if t is not None for cell in t.to_numpy().flat]
    return {
        "result": result,
        "size": f"{result.table.sample_counts().sum():,.0f}",
        "method": METHOD_NAMES[result.main_fit.run.method],
        "level": f"{result.options.prob * 100:g}%",
        "tables": tables,
        "groups": groups,
        "starred": any(cell.endswith("*") for cell in cells),
    }


def _sources(result: Result) -> list[tuple[str, str, bool]]:
    """Name, text and whether to show it unfolded: the program, then the main family's file."""
    fits = list(result.named_fits.values())
    best, shown = fits[0], [fits[0].run.program]
    shown += [name for name in best.run.sources if Path(name).stem in [*best.families][:1]]
    sources = {name: text for fit in reversed(fits) for name, text in fit.run.sources.items()}
    names = [name for name in dict.fromkeys([*shown, *sorted(sources)]) if name in sources]
    return [(name, sources[name], name in shown) for name in names]
