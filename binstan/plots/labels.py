"""Words and numbers on axes."""

import math
import re
import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter

from binstan.results.result import Result
from binstan.results.wording import has_units, spoken
from binstan.tables import Table


def plain(text: object, width: int = 76, lines: int = 2) -> str:
    """Users' text, wrapped, which matplotlib takes neither for mathematics nor for hidden."""
    letters = "".join(c if c.isprintable() or c in "\n\xa0" else " " for c in str(text))
    wrapped = [line for part in letters.split("\n") for line in textwrap.wrap(part, width)]
    if len(wrapped) > lines:  # labels often differ only at the end, so that is kept
        rest = " ".join(wrapped[lines - 1 :])
        wrapped[lines - 1 :] = [f"{rest[: width // 2]}…{rest[-(width // 2 - 1) :]}"]
    escaped = "\n".join(wrapped).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def aside(text: str) -> str:
    """In brackets, and never broken across lines."""
    return f"({text})".replace(" ", "\xa0")


def number(value: float) -> str:
    for size, suffix in [(1e12, "T"), (1e9, "B"), (1e6, "M")]:
        if size <= abs(value) < 1e3 * size and math.isclose(value, float(f"{value:.4g}")):
            return f"{value / size:.4g}{suffix}".replace("-", "−")
    if 1e-7 <= abs(value) < 1e-4:
        return f"{value:.15f}".rstrip("0").replace("-", "−")
    text = f"{value + 0.0:,.10g}".replace("e-0", "e-").replace("e+", "e")
    return text.replace("-", "−")


class Numbers(Formatter):
    """Ticks in full, with no offset or power of ten set apart from them."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        assert isinstance(self.axis, Axis)
        low, high = self.axis.get_view_interval()
        is_zero = self.axis.get_scale() == "linear" and abs(x) < 1e-9 * abs(high - low)
        return number(0 if is_zero else x)


def value_label(table: Table) -> str:
    return _with_unit(table.variable or "Value", table)


def quantity_label(name: str, table: Table) -> str:
    text = spoken(name)
    text = text if text == name and not has_units(name) else text[0].upper() + text[1:]
    return _with_unit(text, table) if has_units(name) else text


def titled(table: Table, title: str) -> str:
    return f"{table.title or table.name}: {title}" if table.name else title


def subject(result: Result) -> str:
    return result.subject or "Distribution of the values"


def name_rows(ax: Axes, names: Sequence[object], most: int = 40) -> None:
    """One row a name, from the top down. Of more than `most`, some evenly spaced are named."""
    count = len(names)
    rows = range(count) if count <= most else [k * (count - 1) // 14 for k in range(15)]
    ax.set_yticks(rows, [plain(names[k], 32, 2 if count <= most else 1) for k in rows])
    margin = max(0.6, count / 50)
    ax.set_ylim(count - 1 + margin, -margin)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def _with_unit(text: str, table: Table) -> str:
    is_said = not table.unit or table.unit in re.split(r"[\s()\[\],]", text)
    return text if is_said else f"{text} ({table.unit})"
