"""What a model asks of the methods of inference: a program, its data, and what suits them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from binstan.common.arrays import Array, Draws
from binstan.engine.programs import Program

Metric = Literal["unit_e", "diag_e", "dense_e"]


@dataclass(frozen=True)
class Nuts:
    warmup: int = 500
    adapt_delta: float = 0.85
    metric: Metric = "diag_e"
    digits: int = 17  # of each number that Stan writes
    from_mode: bool = False  # whether chains start at the best mode, or else at random
    identified: tuple[str, ...] = ()  # what must converge, if the parameters can swap labels


@dataclass(frozen=True)
class Task:
    program: Program
    data: dict[str, Any]
    # Where to look for modes: unconstrained values by parameter, a row for each search. Other
    # parameters start at zero. Without any, searches start at random.
    starts: Mapping[str, Array] = field(default_factory=dict)
    nuts: Nuts = field(default_factory=Nuts)
    suits_nuts: bool = True  # if not, NUTS runs only when it is asked for
    suits_importance: bool = False  # if so, it is the default, with as many draws as NUTS gives
    importance_draws: int = 2000
    funnel: str = ""  # a standard normal parameter that sets the spread of the others
    relabelled: Callable[[Array], Array] | None = None  # points, in each order that means the same
    at_peak: dict[str, Any] = field(default_factory=dict)  # data that changes for the optimum's row
    kept: Callable[[Draws], Draws] = dict  # of Stan's variables, those that the model goes on with
    runs_away: Callable[[Draws], bool] | None = None  # whether draws show an optimum at infinity
    log_prior_mass: float | None = None  # to divide the evidence by; None if it would not compare
    parameters: int | None = None  # their number, for the AIC
