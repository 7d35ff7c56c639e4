"""Tables with different bins as one population: each is fitted alone, and counts at its size."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np

from binstan.common.arrays import Draws
from binstan.common.errors import InputError
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.distributions import Blend, Distribution
from binstan.models.average import ReadingsModel
from binstan.models.base import Description, Input, Model
from binstan.models.curve import CurveModel
from binstan.models.family import FamilyModel
from binstan.models.mixture import MixtureModel
from binstan.tables import Table
from binstan.tables.bins import Bins, Limit


@dataclass(eq=False)
class PopulationsModel(Model):
    """Its draws are `weight`, and each part's own under names such as `part0_share`."""

    table: Table
    models: list[Model]
    contradicted: bool = False  # whether some part's model does not fit its table
    name = "populations"
    kinds: ClassVar[dict[str, type[Model]]] = {
        x.name: x for x in (CurveModel, FamilyModel, MixtureModel, ReadingsModel)
    }

    def __post_init__(self) -> None:
        of_parts = [model.bins for model in self.models]
        if len({bins.discrete for bins in of_parts}) > 1:
            raise InputError(
                "Some of the added tables look like counts and some like measurements. Give "
                f"{option('discrete', True)} or {option('continuous', True)}."
            )
        limits = Limit(min(x.start for x in of_parts)), Limit(max(x.end for x in of_parts))
        inset = 0.5 * of_parts[0].discrete
        limits = Limit(limits[0].value + inset), Limit(limits[1].value - inset)
        atoms = sorted({atom for bins in of_parts for atom in bins.atoms})
        self.bins = Bins.of(self.table, of_parts[0].discrete, *limits, atoms)

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        parts = [model.describe(its_draws, use_prior) for model, its_draws in self.parts(draws)]
        name = parts[0].title.partition(" over kinds")[0].partition(";")[0]
        return Description(
            f"{name}, for each of {len(parts)} populations",
            priors=parts[0].priors,
            undetermined=max(part.undetermined for part in parts),
            contradiction="The model does not fit one of the tables that were added."
            * self.contradicted,
        )

    def parts(self, draws: Draws) -> list[tuple[Model, Draws]]:
        return [
            (model, {n.removeprefix(prefix): x for n, x in draws.items() if n.startswith(prefix)})
            for k, model in enumerate(self.models)
            for prefix in [f"part{k}_"]
        ]

    def distribution(self, draws: Draws) -> Distribution:
        of_parts = [model.distribution(its) for model, its in self.parts(draws)]
        return Blend([(draws["weight"][:, [k]], part) for k, part in enumerate(of_parts) if part])

    def partition(self, draws: Draws) -> Bins | None:
        """Between the edges that all the tables have, where their counts can be added."""
        edges = [np.union1d(model.bins.lower, model.bins.upper) for model in self.models]
        common = self.bins.cut_at(reduce(np.intersect1d, edges))
        return common.counting(self.bins)

    def state(self) -> dict[str, Any]:
        parts = [{"name": model.name, "state": model.state()} for model in self.models]
        return {"parts": parts, "contradicted": self.contradicted}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        assert isinstance(data, Table)
        models = [
            cls.kinds[saved["name"]].restored(saved["state"], part, options)
            for saved, part in zip(state["parts"], data.parts, strict=True)
        ]
        return cls(data, models, state["contradicted"])
