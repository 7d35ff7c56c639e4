"""Figures that are published beside a table, such as its median or its Gini."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from binstan.common.errors import InputError, did_you_mean
from binstan.common.names import AT_VALUES, PLAIN, SHARES, WITH_UNITS, Name
from binstan.common.spelling import option
from binstan.tables.numbers import rounded, show

OPEN_ENDED = ("-333333333", "***")  # the US Census Bureau's margins for a quantile in an open bin
TOP_CODE = 250_001  # how the US Census Bureau writes a quantile of 250,000 or more
COARSEST_SHARE = 0.01  # a share of 0.1 is taken as 0.10
_BLANK = re.compile(r"|nan|none|<na>|\*+|-(\d)\1{8}(?:\.0)?", re.I)  # or a code, as -666666666
_BOUND = re.compile(r"([<>≤≥]=?)? ?(.*?) ?([+-]|or more|or less)?")


class Figure(NamedTuple):
    name: str  # as a summary's row
    value: float
    se: float = 0.0
    step: float = 0.0  # the place of its last digit
    side: int = 0  # 1 if the true figure is at least the value, and -1 if at most
    sampled: bool = False  # whether its error follows from the table's sample size

    @property
    def quantity(self) -> Name:
        return quantity_named(self.name)

    @property
    def is_exact(self) -> bool:
        return not (self.se or self.side or self.sampled)

    def scaled(self, factor: float) -> "Figure":
        name = self.quantity
        if name.kind in AT_VALUES and not name.of:
            name = name._replace(numbers=tuple(rounded(x * factor) for x in name.numbers))
        by = factor if name.kind in WITH_UNITS else 1
        return Figure(str(name), self.value * by, self.se * by, self.step * by, *self[4:])

    def __str__(self) -> str:
        bound = ["", "at least ", "at most "][self.side]
        error = f" (standard error {self.se:,.4g})" * bool(self.se)
        return f"{self.name} {bound}{show(self.value)}{error}"


def quantity_named(text: str) -> Name:
    if name := Name.parsed(str(text).strip()):
        return name
    raise InputError(
        f"{option('known')}: {text!r} is no quantity.{did_you_mean(str(text), PLAIN)} Name a row "
        "of a summary, such as median, q0.95, gini, top_share_0.05 or share_below_15000, or total."
    )


def without_bound(text: str) -> tuple[str, int]:
    """The number in 250,000+ or <2500, and which way the true figure lies from it."""
    match = _BOUND.fullmatch(text.strip())
    assert match
    marks = (match[1] or " ")[0], match[3]
    side = int(marks[0] in ">≥" or marks[1] in ("+", "or more"))
    return match[2], side - int(marks[0] in "<≤" or marks[1] in ("-", "or less"))


def by_marks(value: float, margin: str, annotation: str = "") -> tuple[float, int]:
    """The bound and its side, where the US Census Bureau's marks say that a figure is one.

    The Bureau moves such a figure one past its round bound: 3501 for 3,500+, and 99 for 100-.
    """
    side = {"+": 1, "-": -1}.get(annotation[-1:], 0)
    if not side and margin.startswith(OPEN_ENDED):
        side = -1 if value % 10 in (8, 9) else 1
    return value - side * ((value - side) % 10 == 0), side


def is_fraction(name: Name) -> bool:
    return name.kind in (*SHARES, "gini")


def figure(
    name: str, value: float, se: float = 0, step: float = 0, side: int = 0, percent: bool = False
) -> Figure:
    """Checked, and in the units of a summary. A share or Gini over 1 can only be in percent."""
    quantity = quantity_named(name)
    if is_fraction(quantity):
        if percent or value > 1:
            value, se, step = rounded(value / 100), se / 100, step / 100
        step = min(step, COARSEST_SHARE)
    lowest = 0 if is_fraction(quantity) or quantity.kind in ("sd", "theil", "count") else -math.inf
    highest = 1 if is_fraction(quantity) else math.inf
    if not (math.isfinite(value) and lowest <= value <= highest):
        raise InputError(
            f"{option('known')}: {name} cannot be {show(value)}. Check the figure and its units."
        )
    if not 0 <= se < math.inf:
        raise InputError(f"{option('known_se')}: that of {name} must be zero or more, not {se}.")
    if quantity.level and value == TOP_CODE:
        value, side = TOP_CODE - 1, 1
    return Figure(str(quantity), value, se * (not side), step, side)


def figures_of(known: Mapping[str, Any], errors: Mapping[str, Any]) -> list[Figure]:
    """From numbers, or texts such as 22.1% and 250,000+. Blanks are left out."""
    require_known(known, errors)
    found = []
    for name, given in known.items():
        text, side = without_bound(str(given))
        if _BLANK.fullmatch(text):
            continue
        is_blank = _BLANK.fullmatch(str(errors.get(name)))
        se = 0.0 if is_blank else float(_decimal(str(errors[name]), "known_se", name))
        number = _decimal(text, "known", name)
        if not isinstance(given, str):  # its zeros at the end say nothing
            number = number.normalize()
        step = 10.0 ** min(int(number.as_tuple().exponent), 0)
        value, side = (
            (float(number), side) if side else by_marks(float(number), str(errors.get(name)))
        )
        found.append(figure(name, value, se, step, side, "%" in text))
    return found


def require_known(known: Iterable[str], errors: Iterable[str]) -> None:
    names = [quantity_named(name) for name in known]
    if len(set(names)) < len(names):
        raise InputError(f"{option('known')} names a quantity twice. Give each once.")
    for name in [name for name in errors if name not in known][:1]:
        raise InputError(
            f"{option('known_se')} gives the standard error of {name}. Give the figure too, with "
            f"{option('known')}."
        )


def _decimal(text: str, keyword: str, name: str) -> Decimal:
    digits = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text).strip("$€£% ")
    if not re.fullmatch(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", digits, re.I):
        raise InputError(f"{option(keyword)}: {name} must be a number here, not {text!r}.")
    return Decimal(digits)
