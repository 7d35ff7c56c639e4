"""Finished fits of one table as one model, each draw from one of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from binstan.common.arrays import Array, Draws, interleaved, size_of, taken
from binstan.common.notes import Note
from binstan.common.options import ModelOptions
from binstan.common.text import percent
from binstan.distributions import Distribution, Interleaved
from binstan.models.base import Description, HasPrior, Input, Model, Variables, shares_of
from binstan.models.curve import CurveModel
from binstan.models.custom import EditedCurve
from binstan.models.custom.model import flattened
from binstan.models.family import FamilyModel
from binstan.models.mixture import MixtureModel
from binstan.models.support import truncation
from binstan.tables.bins import Bins


@dataclass(eq=False)
class AverageModel(Model):
    """Its draws are the position of each one's `model`, and each model's own as `model0_theta`.

    A model with no draws under such a name shares the others'.
    """

    models: list[Any]
    labels: list[str]
    options: ModelOptions
    name = "average"

    def __post_init__(self) -> None:
        of_models = [model.bins for model in self.models]
        self.bins = min(of_models, key=lambda bins: (bins.discrete, bins.start - bins.end))

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        weights = shares_of(draws["model"], self.labels)
        listed = ", ".join(f"{name} {percent(x)}" for name, x in weights.items())
        values = "counts" if self.bins.discrete else "continuous values"
        each = self._descriptions(draws, use_prior)
        sizes = [x.free_parameters for x in each if x.free_parameters is not None]
        return Description(
            f"Average of families: {listed}{truncation(self.options)}; {values}",
            priors={
                f"{label}.{name}": text
                for label, described in zip(self.labels, each, strict=True)
                for name, text in described.priors.items()
            },
            weights=weights,
            free_parameters=max(sizes) if len(sizes) == len(each) else None,
            undetermined=max(x.undetermined for x in each),
        )

    def parts(self, draws: Draws) -> list[tuple[Any, Array, Draws]]:
        """Each model that has draws, with their positions and the draws themselves."""
        return [
            (model, rows, taken(_own(draws, k), rows))
            for k, model in enumerate(self.models)
            if (rows := np.flatnonzero(draws["model"] == k)).size
        ]

    def distribution(self, draws: Draws) -> Distribution:
        return Interleaved([(rows, x.distribution(own)) for x, rows, own in self.parts(draws)])

    def smoothed(self, draws: Draws) -> Distribution:
        parts = self.parts(self._on_scale_of_bins(draws))
        return Interleaved([(rows, model.smoothed(own)) for model, rows, own in parts])

    def log_probs(self, draws: Draws, bins: Bins) -> Array | None:
        return self._each(self._on_scale_of_bins(draws), lambda x, own: x.log_probs(own, bins))

    def log_prior(self, draws: Draws) -> Array | None:
        return self._each(draws, lambda model, own: model.log_prior(own))

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws | None:
        each = [x.prior_draws(rng, size) if isinstance(x, HasPrior) else None for x in self.models]
        if len(found := [draws for draws in each if draws]) < len(each):
            return None
        return merged(rng.integers(len(each), size=size), found)

    def state(self) -> dict[str, Any]:
        models = [model.state() | {"model": model.name} for model in self.models]
        return {"models": models, "labels": self.labels}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        kinds = {kind.name: kind for kind in AVERAGED}
        models = [kinds[one["model"]].restored(one, data, options) for one in state["models"]]
        return cls(models, state["labels"], options)

    def _descriptions(self, draws: Draws, use_prior: bool) -> list[Description]:
        return [x.describe(_own(draws, k), use_prior) for k, x in enumerate(self.models)]

    def _each(self, draws: Draws, of: Callable[[Any, Draws], Array]) -> Array:
        """Something of each draw, from that draw's model."""
        return interleaved([(rows, of(model, own)) for model, rows, own in self.parts(draws)])

    def _on_scale_of_bins(self, draws: Draws) -> Draws:
        """Counts have no density. Among measurements, the first model stands in for them."""
        is_alike = np.array([model.bins.discrete == self.bins.discrete for model in self.models])
        return draws | {"model": np.where(is_alike[draws["model"]], draws["model"], 0)}


class ReadingsModel(AverageModel):
    """The curve under each plausible reading of a table. Its labels say what is in doubt."""

    name = "readings"

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        first, *others = self._descriptions(draws, use_prior)
        shared = [note for note in first.notes if all(note in x.notes for x in others)]
        title = first.title
        if any(model.bins.discrete for model in self.models):
            title = title.replace("continuous values", "counts or continuous values")
        return replace(
            first,
            title=title,
            notes=[*(Note("model", text) for text in self.labels), *shared],
            undetermined=max(x.undetermined for x in (first, *others)),
        )

    def variables(self, draws: Draws) -> Variables:
        """Those that an edit adds to the curve, and that are alike under each reading."""
        each = [model.variables(_own(draws, k)) for k, model in enumerate(self.models)]
        found = {}
        for name, (values, coordinates) in each[0].items():
            drawn = [variables[name][0] for variables in each]
            if all(x.shape == values.shape for x in drawn):
                found[name] = np.array(drawn)[draws["model"], range(size_of(draws))], coordinates
        return found

    def parameters(self, draws: Draws) -> Draws:
        return flattened(self.variables(draws))

    def partition(self, draws: Draws) -> Bins | None:
        k = next(k for k, model in enumerate(self.models) if model.bins is self.bins)
        return self.models[k].partition(_own(draws, k))  # type: ignore[no-any-return]


AVERAGED: list[type[Model]] = [FamilyModel, MixtureModel, CurveModel, EditedCurve, ReadingsModel]


def merged(which: Array, each: list[Draws]) -> Draws:
    """Return an average's draws, given each one's model and as many draws of every model."""
    named = {f"model{k}_{name}": x for k, draws in enumerate(each) for name, x in draws.items()}
    return {"model": which} | named


def _own(draws: Draws, position: int) -> Draws:
    prefix = f"model{position}_"
    return {n.removeprefix(prefix): x for n, x in draws.items() if n.startswith(prefix)} or draws
