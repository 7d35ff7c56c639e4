"""The models that must obey the laws. A new model is one more entry in MODELS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from laws.cases import COUNTED, MEASURED, Case, random_case

import binstan

PROB = 0.9


@dataclass(frozen=True)
class Subject:
    """How to fit a case, and the populations that the model can describe."""

    options: Callable[[Case], dict]
    families: tuple[str, ...]
    forms: tuple[str, ...] = ()  # of the cases that it takes; all, if none are named
    least_bins: int = 4  # of those cases
    most_answers: float = np.inf
    in_groups: bool = False  # whether it takes the table as two random halves
    takes_figures: bool = False

    def case(self, seed):
        """The first case from this seed on that the model takes."""
        while True:
            case = random_case(seed, self.families)
            suits = not self.forms or (
                case.form in self.forms and len(case.counts) >= self.least_bins
            )
            if suits and case.n <= self.most_answers:
                return case
            seed += 1_000_000 * len(self.families)

    def fit(self, case, order=slice(None), **options):
        frame = case.frame()
        if self.in_groups:
            first = np.random.default_rng(case.seed).binomial(case.counts, 0.5)
            halves = {"a": first, "b": case.counts - first}
            frame = pd.concat([frame.assign(half=k, count=x) for k, x in halves.items()])
        reading = {"bins": case.heading, "count": "count"}
        options = {"method": "importance", "prob": PROB} | self.options(case) | options
        return binstan.fit(frame.iloc[order].reset_index(drop=True), **reading, **options)


def own_family(case):
    minimum = {"minimum": case.lower[0]} if case.family == "pareto" else {}
    return {"family": case.family} | minimum


def settled(case):
    """What a user answers when asked whether the values are counts."""
    return {"discrete" if case.is_count else "continuous": True} if case.is_unsettled else {}


PLAIN = ("plain", "cap", "completed", "tally", "zeros apart", "groups")
REGRESSED = ("lognormal", "gamma", "normal", *COUNTED)
MODELS = {
    "curve": Subject(lambda case: {}, (*MEASURED, *COUNTED), takes_figures=True),
    "family": Subject(own_family, (*MEASURED, *COUNTED), (*PLAIN, "zeros")),
    "mixture": Subject(
        lambda case: {"family": "lognormal", "components": 2}, ("two humps",), PLAIN, least_bins=8
    ),
    "regression": Subject(
        lambda case: own_family(case) | {"formula": "~ half"}, REGRESSED, PLAIN, in_groups=True
    ),
    "curve regression": Subject(
        lambda case: {"formula": "~ half"} | settled(case),
        REGRESSED,
        PLAIN,
        most_answers=30_000,  # larger tables take NUTS minutes each
        in_groups=True,
    ),
}
