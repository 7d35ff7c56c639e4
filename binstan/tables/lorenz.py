"""What published shares of the total say of the Lorenz curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from binstan.common.errors import InputError
from binstan.common.names import OF_TOTAL
from binstan.common.spelling import option
from binstan.tables.figures import Figure
from binstan.tables.numbers import Floats


class Lorenz(NamedTuple):
    levels: Floats  # from 0 to 1: those at which the figures settle the curve
    held: Floats  # the part of the total under each; of group means, the part of the mean
    implied: list[Figure]  # those that follow from the others, as the last of five quintiles does

    @classmethod
    def of(cls, figures: Sequence[Figure]) -> "Lorenz":
        """From the shares of the total or, where there are none, from the means of groups."""
        shares = [x for x in figures if x.quantity.kind in OF_TOTAL and not x.side]
        means = [x for x in figures if x.quantity.kind in ("group_mean", "tvar") and not x.side]
        used = shares or means
        levels = np.unique([0, 1, *(p for x in used for p in x.quantity.between_levels)])
        unit = np.eye(len(levels))
        rows, values = [unit[0], unit[-1]][: 1 + bool(shares)], [0.0, 1.0][: 1 + bool(shares)]
        slack, implied = [0.0] * len(rows), []
        kept: list[Figure | None] = [None] * len(rows)
        for one in used:
            low, high = one.quantity.between_levels
            row = ((levels == high) * 1.0 - (levels == low)) / (1 if shares else high - low)
            tolerance = max(one.step / 2 + 3 * one.se, 1e-9 * abs(one.value))
            if (weights := _combination(rows, row)) is None:
                rows, values, slack = [*rows, row], [*values, one.value], [*slack, tolerance]
                kept.append(one)
                continue
            implied.append(one)
            if abs(weights @ values - one.value) > 1.01 * (tolerance + np.abs(weights) @ slack):
                others = [x for x, w in zip(kept, weights, strict=True) if x and abs(w) > 1e-9]
                raise contradiction([*others, one], "they do not add up")
        solved = {p: _combination(rows, row) for p, row in zip(levels, unit, strict=True)}
        points = {p: weights @ values for p, weights in solved.items() if weights is not None}
        curve = cls(np.array([*points]), np.array([*points.values()]), implied)
        room = max(slack) * 2 / np.diff(curve.levels).min(initial=1) ** bool(shares)
        if (np.diff(curve.means) < -2 * room).any():
            raise contradiction(used, "a higher group would have a lower mean")
        return curve

    @property
    def means(self) -> Floats:
        """Of the groups between the levels; from shares, as multiples of the whole mean."""
        return np.diff(self.held) / np.diff(self.levels)


def contradiction(figures: Sequence[Figure], why: str) -> InputError:
    return InputError(
        f"{option('known')}: {', '.join(map(str, figures))} contradict each other, as {why}. "
        "Check the figures and their names."
    )


def _combination(rows: list[Floats], row: Floats) -> Floats | None:
    """The weights that make this row of the others, if any do."""
    weights = np.linalg.lstsq(np.transpose(rows), row)[0].astype(float)
    return weights if np.allclose(weights @ rows, row, atol=1e-9) else None
