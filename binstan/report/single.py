"""The report of one result."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from binstan import plots
from binstan.report.pages import destination, publish, render
from binstan.results.result import Result


def write(
    result: Result, path: str | PathLike[str], images: Mapping[str, bytes] | None = None
) -> Path:
    """One HTML file that needs no network. `images` are those of `plots.images`."""
    path = destination(path)
    images = plots.images(result) if images is None else images
    return publish(render("result.html", result=result, images=images), path)


def notebook_html(result: Result) -> str:
    return render("notebook.html", result=result)
