"""Figures, colours and the look of axes, set on each figure so that rcParams stay the user's."""

import io
import math
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binstan.plots.labels import Numbers, plain

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
COLORS = (BLUE, RED, GREEN, "#CC79A7", ORANGE, "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
INK, GREY, PALE = "#222222", "#767676", "#D5D8DC"
WIDTH, HEIGHT, DPI = 7.2, 4.0, 130


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return png(self)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="png", dpi=DPI)
    return buffer.getvalue()


def panels(count: int, columns: int, height: float) -> list[Axes]:
    """A new figure of this many axes, in rows of this height."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Picture((WIDTH, rows * height), facecolor="white")
    figure.set_layout_engine("constrained", wspace=0.05, hspace=0.06)
    return [styled(figure.add_subplot(rows, columns, k + 1)) for k in range(count)]


def single(ax: Axes | None, height: float = HEIGHT) -> Axes:
    return panels(1, 1, height)[0] if ax is None else styled(ax)


def styled(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=9)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(Numbers())
    return ax


def hide_height(ax: Axes) -> None:
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)


def line_style(position: int) -> dict[str, Any]:
    return {"color": COLORS[position % len(COLORS)], "linestyle": DASHES[position % len(DASHES)]}


def legend(ax: Axes, entries: dict[str, Artist | tuple[Artist, ...]], **options: Any) -> None:
    labels = [plain(label, 40, 4) for label in entries]
    ax.legend(list(entries.values()), labels, frameon=False, fontsize=9, **options)


def figure_legend(ax: Axes, entries: dict[str, Artist | tuple[Artist, ...]]) -> None:
    """Under the axes, where it can cover nothing."""
    labels = [plain(label, 42, 4) for label in entries]
    widths = sorted(7 + max(map(len, label.split("\n"))) for label in labels)
    fitting = max(k for k in range(1, len(labels) + 1) if sum(widths[-k:]) <= 98)
    columns = math.ceil(len(labels) / math.ceil(len(labels) / fitting))
    options: dict[str, Any] = {"frameon": False, "fontsize": 9, "ncols": columns}
    if isinstance(figure := figure_of(ax), Picture):
        handles: list[Any] = list(entries.values())
        figure.legend(handles, labels, loc="outside lower center", **options)
    else:
        legend(ax, entries)


def finish(ax: Axes, title: str = "", x: str = "", y: str = "", width: int = 76) -> Figure:
    """`width` is the number of letters that fit across the axes."""
    ax.set_title(plain(title, width, 4), loc="left", fontsize=11 if width > 60 else 9.5, color=INK)
    ax.set_xlabel(plain(x, width), fontsize=10 if width > 60 else 9, color=INK)
    ax.set_ylabel(plain(y, 42), fontsize=10 if width > 60 else 9, color=INK)
    return figure_of(ax)


def caption(ax: Axes, text: str) -> Figure:
    """In small print, under the title."""
    text = plain(text, 105, 1)
    ax.annotate(text, (0, 1), (0, 4), "axes fraction", "offset points", fontsize=8, color=GREY)
    ax.set_title(ax.get_title("left"), loc="left", fontsize=11, color=INK, pad=17)
    return figure_of(ax)


def heading(ax: Axes, title: str) -> Figure:
    figure = figure_of(ax)
    figure.suptitle(plain(title, 80), x=0.01, ha="left", fontsize=11, color=INK)
    return figure


def figure_of(ax: Axes) -> Figure:
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure


Plot = Callable[..., Figure]
