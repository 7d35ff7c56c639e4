"""Average marginal effects: what a covariate does to each row's quantities, on average."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from binstan.common.arrays import Array, Draws
from binstan.models.regression.design import as_text
from binstan.models.regression.population import Population, similar_rows
from binstan.models.regression.predictions import Predictions
from binstan.results.quantities import Quantity


@dataclass(frozen=True, eq=False)
class Effects:
    """Over these of the model's rows."""

    predictions: Predictions
    rows: pd.DataFrame
    wanted: Mapping[str, Quantity]

    def of(self, covariate: str, is_category: bool) -> Iterator[tuple[str, Draws]]:
        """Each change of the covariate, in words, with its effect on each quantity."""
        seen = self.predictions.model.patterns[covariate]
        if not is_category and seen.nunique() > 2:
            yield "per unit", self._slopes(covariate, seen.to_numpy(float))
            return
        designs = [predictor.design for predictor in self.predictions.model.predictors]
        references = [name for design in designs if (name := design.reference(covariate))]
        levels = seen.drop_duplicates().sort_values().tolist()
        first, *others = sorted(levels, key=lambda level: as_text(level) not in references[:1])
        base = self._averages(self.rows.assign(**{covariate: first}))
        for level in others:
            found = self._averages(self.rows.assign(**{covariate: level}))
            change = f"{as_text(level)} vs {as_text(first)}"
            yield change, {name: found[name] - base[name] for name in found}

    def _slopes(self, covariate: str, seen: Array) -> Draws:
        """By a short step about each row's value, which stays inside the range of the data."""
        step = max(seen.std() / 20, float(not (seen % 1).any()))
        if self.predictions.model.cells.discrete and any(n[0] == "q" for n in self.wanted):
            step = max(step, seen.std() / 2)  # a quantile of counts moves in jumps
        least, most = self.predictions.model.rows[covariate].agg(["min", "max"])
        lower = (self.rows[covariate] - step / 2).clip(least, most - step)
        classes = similar_rows(self.predictions, self.rows)
        down, up = (
            self._averages(self.rows.assign(**{covariate: values}), classes)
            for values in (lower, np.minimum(lower + step, most))
        )
        return {name: (up[name] - down[name]) / step for name in up}

    def _averages(self, rows: pd.DataFrame, classes: list[Array] | None = None) -> Draws:
        classes = classes or similar_rows(self.predictions, rows)
        population = Population.of(self.predictions, rows, classes)
        return {name: population.average(of)[:, 0] for name, of in self.wanted.items()}
