"""Several fits in one plot."""

from collections.abc import Mapping

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binstan.common.errors import InputError
from binstan.plots.bars import Bars
from binstan.plots.canvas import figure_legend, figure_of, finish, hide_height, single
from binstan.plots.density import draw_fit, some_densities
from binstan.plots.labels import quantity_label, titled
from binstan.plots.posteriors import draw_posterior, estimate_named, summary_text, view
from binstan.results.fit import FitResult


def overlay(
    fits: Mapping[str, FitResult],
    quantity: str | None = None,
    *,
    log: bool | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The fits' curves, over their table if they share one; or their posteriors of one quantity.

    >>> binstan.plots.overlay({"curve": fit, "mixture": mixture})
    """
    if not (isinstance(fits, Mapping) and fits) or not all(
        isinstance(fit, FitResult) for fit in fits.values()
    ):
        raise InputError('Give the fits with their labels, as in {"gamma": fit}.')
    if quantity is not None:
        return _posteriors(fits, quantity, single(ax))
    plain = {label: fit for label, fit in fits.items() if fit.distribution}
    if len(plain) < len(fits):
        raise InputError(
            "A regression, or a program without `cdf`, has no one curve. Name a quantity=."
        )
    if len({fit.bins.discrete for fit in plain.values()}) > 1:
        raise InputError("Counts and continuous values share no axis. Name a quantity=.")
    ax, first = single(ax, 4.3), next(iter(plain.values()))
    draws = {label: some_densities(fit) for label, fit in plain.items()}
    bars = Bars.of(first.table, first.bins, next(iter(draws.values())), log)
    is_one_table = all(fit.table == first.table for fit in plain.values())
    entries = bars.draw(ax) if is_one_table else {}
    for position, (label, fit) in enumerate(plain.items()):
        name = f"{label} (fit)" if label in entries else label
        entries[name] = draw_fit(ax, bars, fit, draws[label], position)
    title = f"Fits, with {first.options.prob * 100:g}% bands"
    bars.label(ax, titled(first.table, title) if is_one_table else title)
    figure_legend(ax, entries)
    return figure_of(ax)


def _posteriors(fits: Mapping[str, FitResult], quantity: str, ax: Axes) -> Figure:
    estimates = {label: estimate_named(fit, quantity) for label, fit in fits.items()}
    scale, low, high = view([estimate.draws for estimate in estimates.values()])
    entries: dict[str, Artist | tuple[Artist, ...]] = {
        f"{label}\n{summary_text(estimate)}": draw_posterior(ax, estimate, scale, position)
        for position, (label, estimate) in enumerate(estimates.items())
    }
    scale.apply(ax, low, high)
    ax.set_ylim(0, None)
    hide_height(ax)
    figure_legend(ax, entries)
    first = next(iter(fits.values()))
    title = f"Posteriors, with {first.options.prob * 100:g}% highest-density intervals shaded"
    return finish(ax, title, quantity_label(quantity, first.table))
