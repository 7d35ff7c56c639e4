"""The names of quantities, as a summary's rows and published figures have them."""

import re
from typing import NamedTuple, Self

# The kinds, by what the numbers in their names are: values, or levels between 0 and 1.
PLAIN = ("mean", "median", "sd", "gini", "theil", "total")
AT_VALUES = {"share_below": 1, "share_above": 1, "poverty_gap": 1}
AT_VALUES |= {"mean_between": 2, "layer": 2, "count": 2}
AT_LEVELS = {"q": 1, "tvar": 1, "top_share": 1, "bottom_share": 1}
AT_LEVELS |= {"quantile_ratio": 2, "group_share": 2, "group_mean": 2}
WITH_UNITS = ("mean", "median", "sd", "total", "q", "tvar", "mean_between", "layer", "group_mean")
OF_TOTAL = ("top_share", "bottom_share", "group_share")
SHARES = ("share_below", "share_above", "poverty_gap", *OF_TOTAL)

_NUMBER = r"-?(?:inf|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"
_RELATIVE = re.compile(rf"(?:({_NUMBER})\*)?(mean|median|q0?\.\d+)")


class Name(NamedTuple):
    kind: str
    numbers: tuple[float, ...] = ()
    of: str = ""  # the quantity that a threshold is a multiple of

    @classmethod
    def parsed(cls, text: str) -> Self | None:
        """None for anything else, such as a parameter."""
        if text in PLAIN:
            return cls(text)
        for kind, size in (AT_VALUES | AT_LEVELS).items():
            rest = text.removeprefix(kind if kind == "q" else f"{kind}_")
            if rest == text:
                continue
            if size == AT_VALUES.get(kind) == 1 and (line := relative(rest)):
                return cls(kind, line[:1], line[1])
            if match := re.fullmatch("_".join([f"({_NUMBER})"] * size), rest):
                found = cls(kind, tuple(map(float, match.groups())))
                return found if found._is_possible else None
        return None

    @property
    def _is_possible(self) -> bool:
        first, last = self.numbers[0], self.numbers[-1]
        if self.kind in AT_VALUES:
            return len(self.numbers) == 1 or first < last
        if self.kind.startswith("group"):
            return 0 <= first < last <= 1
        return 0 < first < 1 and 0 < last < 1

    @property
    def level(self) -> float | None:
        """Of a quantile."""
        return 0.5 if self.kind == "median" else self.numbers[0] if self.kind == "q" else None

    @property
    def between_levels(self) -> tuple[float, float]:
        """The quantiles between which a share of the total, or a mean, is taken."""
        a, b = self.numbers[0], self.numbers[-1]
        ends = {"top_share": (1 - a, 1.0), "bottom_share": (0.0, a), "tvar": (a, 1.0)}
        low, high = ends.get(self.kind, (a, b))
        return round(low, 12), high

    def __str__(self) -> str:
        numbers = "_".join(f"{number:.12g}" for number in self.numbers)
        if self.of:
            numbers = f"{numbers}*{self.of}".removeprefix("1*")
        return self.kind + ("_" if numbers and self.kind != "q" else "") + numbers


def relative(text: str) -> tuple[float, str] | None:
    """The factor and the quantity of a threshold such as 0.6*median."""
    match = _RELATIVE.fullmatch("*".join(sorted(text.replace(" ", "").split("*"))))
    if not match or not 0 < (factor := float(match[1] or 1)) < float("inf"):
        return None
    of = Name.parsed(match[2])
    return (factor, str(of)) if of else None
