"""Finished fits of several families as one model, each draw from one of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from binstan.common.arrays import Array, Draws
from binstan.common.options import ModelOptions
from binstan.common.text import percent
from binstan.distributions import Distribution, Interleaved
from binstan.models.base import Description, Input, Model, shares_of
from binstan.models.family import FamilyModel
from binstan.models.support import truncation


@dataclass(eq=False)
class AverageModel(Model):
    """Its draws are `theta`, and in `model` the position of each one's family."""

    models: list[FamilyModel]
    options: ModelOptions
    name = "average"

    def __post_init__(self) -> None:
        self.bins = min((model.bins for model in self.models), key=lambda b: b.start - b.end)

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        weights = shares_of(draws["model"], [model.family.name for model in self.models])
        listed = ", ".join(f"{name} {percent(x)}" for name, x in weights.items())
        values = "counts" if self.bins.discrete else "continuous values"
        return Description(
            f"Average of families: {listed}{truncation(self.options)}; {values}",
            priors={
                f"{model.family.name}.{name}": text
                for model in self.models
                for name, text in model.describe(draws, use_prior).priors.items()
            },
            weights=weights,
            free_parameters=max(model.free_parameters for model in self.models),
            undetermined=max(model.undetermined for model in self.models),
        )

    def parts(self, draws: Draws) -> list[tuple[FamilyModel, Array, Draws]]:
        """Each family that has draws, with their positions and the draws themselves."""
        return [
            (model, rows, {name: values[rows] for name, values in draws.items()})
            for m, model in enumerate(self.models)
            if (rows := np.flatnonzero(draws["model"] == m)).size
        ]

    def distribution(self, draws: Draws) -> Distribution:
        return Interleaved(
            [(rows, model.distribution(its_draws)) for model, rows, its_draws in self.parts(draws)]
        )

    def log_prior(self, draws: Draws) -> Array:
        total = np.zeros(len(draws["model"]))
        for model, rows, its_draws in self.parts(draws):
            total[rows] = model.log_prior(its_draws)
        return total

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws:
        which = rng.integers(len(self.models), size=size)
        theta = np.array([model.prior_draws(rng, size)["theta"] for model in self.models])
        return {"model": which, "theta": theta[which, np.arange(size)]}

    def state(self) -> dict[str, Any]:
        return {"models": [model.state() for model in self.models]}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        return cls([FamilyModel.restored(one, data, options) for one in state["models"]], options)
