"""The shape that reference tables give a table that is not among them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.inference import infer
from binstan.models.curve import CurveModel, prior
from binstan.models.curve.borrowed import Frame
from binstan.models.kinds import kind_in_words
from binstan.models.readings import MONEY
from binstan.models.support import chance_of_counts
from binstan.tables import Table

DRAWS = 200  # of each reference's curve
OWN_SHAPE = 0.25  # of the prior's sd: no table has just the shape of others


@dataclass(frozen=True, eq=False)
class Likeness:
    """The prior of log Q', as in `prior.Shape`. The location and the level stay the table's own."""

    frame: Frame
    mean: Array
    loading: Array
    basis: Array

    @classmethod
    def of(cls, references: list[Table], options: FitOptions) -> Self:
        """From tables that have their frame, and any pooled shares, in `Table.borrowed`."""
        quick, curves = options.model_copy(update={"method": "importance", "draws": DRAWS}), []
        for table in references:
            model = CurveModel.of(replace(table, mean=None, bin_means=None, known=()), options)
            task = replace(model.task("importance"), suits_nuts=False)
            curves.append(infer(task, quick, table.name, model.bins).draws["log_slope"])
        log_slope, loading = np.vstack(curves), task.data["loading"]
        shapes = log_slope - np.outer(log_slope @ prior.BULK, loading)
        scatter = (shapes - shapes.mean(0)).T / np.sqrt(len(shapes))
        basis = prior.leading(np.hstack([scatter, OWN_SHAPE * task.data["basis"]]))
        return cls(Frame.from_dict(table.borrowed["frame"]), shapes.mean(0), loading, basis)

    def lent_to(self, table: Table, options: FitOptions, source: str) -> Table:
        try:
            self._require_alike(table, options)
        except InputError as error:
            raise InputError(f"{option('like')}: the table is not like {source}. {error}") from None
        shape = {name: getattr(self, name).tolist() for name in ("mean", "loading", "basis")}
        note = f"The prior is from {source}."
        return replace(
            table, borrowed={"frame": self.frame.to_dict(), "shape": shape, "note": note}
        )

    def _require_alike(self, table: Table, options: FitOptions) -> None:
        if chance_of_counts(table, options) == (not self.frame.discrete):
            raise InputError("One holds counts, and the other measurements.")
        kinds = {options.kind or kind_in_words(table), self.frame.kind} - {None}
        if len(kinds) > 1 and not kinds <= {*MONEY}:
            raise InputError(f"Their kinds are {' and '.join(sorted(map(str, kinds)))}.")
        self.frame.support(table, options)
