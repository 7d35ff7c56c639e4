"""The options of a fit. Python keywords, command options and batch files all come from here."""

import json
import math
import reprlib
from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from binstan.common.errors import InputError, did_you_mean
from binstan.common.names import relative
from binstan.common.spelling import option

Method = Literal["nuts", "importance", "laplace", "map", "mle"]
Kind = Literal["income", "money", "size", "age", "time", "measure"]
Options = TypeVar("Options", bound=BaseModel)
MOST_EDGES = 10_000


def assignments(value: Any) -> Any:
    """A dict from a dict, or from 'name=value' texts."""
    if isinstance(value, Mapping):
        return dict(value)
    pairs = [str(text).partition("=") for text in _listed(value)]
    names = [name.strip() for name, _, _ in pairs]
    if not all(sign for _, sign, _ in pairs):
        raise ValueError("Write it as NAME=VALUE")
    if len(set(names)) < len(names):
        raise ValueError("Give each name once")
    return {name: text.strip() for name, (_, _, text) in zip(names, pairs, strict=True)}


def _listed(value: Any) -> Any:
    if value is None:
        return []
    return [value] if isinstance(value, str | Real) else list(value)


def _ranges(value: Any) -> Any:
    """Pairs from 'LOW:HIGH' texts, one pair, or several."""
    items = _listed(value)
    if items and all(isinstance(item, Real) for item in items):
        items = [items]
    pairs = [item.split(":") if isinstance(item, str) else item for item in items]
    try:
        is_valid = all(float(low) < float(high) for low, high in pairs)
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise ValueError("Write it as LOW:HIGH, with LOW under HIGH")
    return pairs


def _conditions(value: Any) -> Any:
    """Ranges, of which a single number is one with no width."""
    items = [value] if isinstance(value, tuple) else _listed(value)
    pairs = [x.split(":") if isinstance(x, str) else _listed(x) for x in items]
    if not all(0 < len(x) < 3 and float(x[0]) <= float(x[-1]) for x in pairs):
        raise ValueError("Give a number, or LOW:HIGH")
    return [(x[0], x[-1]) for x in pairs]


def _edges(value: Any) -> Any:
    """Numbers and runs such as 0:100:5, which a text may hold between commas."""
    edges = [x for item in _listed(value) for part in str(item).split(",") for x in _run(part)]
    if len(edges) == 1 or not all(low < high for low, high in pairwise(edges)):
        raise ValueError("Give two or more edges, in increasing order")
    return edges


def _run(text: str) -> list[float]:
    """One number, or those of FIRST:LAST:STEP with both ends."""
    if ":" not in text:
        return [float(text)]
    first, last, step = map(float, text.split(":")) if text.count(":") == 2 else (0, 0, 0)
    steps = (last - first) / step if step > 0 else 0
    if not 0 < steps <= MOST_EDGES or not math.isclose(steps, round(steps)):
        raise ValueError(
            f"Write a run as FIRST:LAST:STEP, with a whole number of steps, at most {MOST_EDGES:,}"
        )
    return [float(f"{first + k * step:.12g}") for k in range(round(steps) + 1)]


def _pairs(value: Any) -> Any:
    """From 'A:B' texts, one pair, or several."""
    items = _listed(value)
    items = [items] if items and all(isinstance(item, Real) for item in items) else items
    pairs = [item.split(":") if isinstance(item, str) else item for item in items]
    if any(isinstance(pair, Real) or len(pair) != 2 for pair in pairs):
        raise ValueError("Give two levels, as 0.9:0.1")
    return pairs


def _thresholds(value: Any) -> Any:
    found = [_number_or_column(item) for item in _listed(value)]
    for item in found:
        if isinstance(item, str) and "*" in item and not relative(item):
            raise ValueError("A multiple is of the mean, the median or a quantile, as 0.6*median")
        if isinstance(item, Real) and not math.isfinite(item):
            raise ValueError("It should be a finite number")
    return found


def _number_or_column(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        if not any(map(str.isalpha, value)):
            raise ValueError("Write a plain number, as 1000, or a column's name") from None
        return value


def _stan_data(value: Any) -> Any:
    """Plain numbers by name, from a mapping, a JSON file or JSON text."""
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    if isinstance(value, str | Path):
        try:
            is_text = str(value).lstrip().startswith("{")
            value = json.loads(str(value) if is_text else Path(value).expanduser().read_bytes())
        except (OSError, ValueError) as error:
            raise ValueError(f"It cannot be read as JSON: {error}") from None
    if not isinstance(value, Mapping):
        raise ValueError('Give names with their numbers, as {"cutoff": 2.5}')
    plain = {}
    for name, item in value.items():
        try:
            array = np.asarray(item)
            plain[name] = array.astype(int if array.dtype.kind in "biu" else float).tolist()
        except (TypeError, ValueError):
            raise ValueError(f"{name!r} must be a number or a regular array of numbers") from None
    return plain


def _reference(value: Any) -> Any:
    """A path as text; a Table, or a fit's, as plain data."""
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    table = getattr(value, "table", value)
    return (
        table.to_dict()
        if hasattr(table, "sample_counts")
        else str(value)
        if isinstance(value, Path)
        else value
    )


Finite = Annotated[float, Field(gt=-math.inf, lt=math.inf)]
Limit = Annotated[Finite | str | None, BeforeValidator(_number_or_column)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Probabilities = Annotated[list[Probability], BeforeValidator(_listed)]
Thresholds = Annotated[list[Finite | str], BeforeValidator(_thresholds)]
Conditions = Annotated[list[tuple[float, float]], BeforeValidator(_conditions)]
Ranges = Annotated[list[tuple[float, float]], BeforeValidator(_ranges)]


class _Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, ser_json_inf_nan="strings"
    )


class ModelOptions(_Options):
    """What to fit."""

    family: str | None = Field(None, description="A named family. Default: the curve model.")
    kind: Kind | None = Field(
        None, description="What the values measure. Default: from the table's words, or any."
    )
    flexible: bool = Field(
        False, description="Centre the curve model on the family; in compare, add that model."
    )
    like: Annotated[str | dict[str, Any] | None, BeforeValidator(_reference)] = Field(
        None,
        description="Take the prior from a pooled batch's folder, a saved fit or a file of tables.",
    )
    components: int | None = Field(
        None, ge=1, le=4, description="Fit a mixture of this many lognormals or normals."
    )
    discrete: bool = Field(False, description="Read the values as counts.")
    continuous: bool = Field(False, description="Read the values as continuous.")
    truncate_below: Limit = Field(
        None, description="Values under this could never be recorded: a number or a column."
    )
    truncate_above: Limit = Field(
        None, description="Values over this could never be recorded: a number or a column."
    )
    trials: int | None = Field(None, ge=1, description="The binomial's number of trials.")
    minimum: Finite | None = Field(None, gt=0, description="The Pareto's lower bound.")
    independent: Annotated[list[str], BeforeValidator(_listed)] = Field(
        [], description="A known figure that is not from the table's own answers, as mean."
    )
    priors: Annotated[dict[str, str], BeforeValidator(assignments)] = Field(
        {}, description="A prior, as 'mu=normal(0,10)'."
    )
    fix: Annotated[dict[str, Finite], BeforeValidator(assignments)] = Field(
        {}, description="Hold a parameter constant, as sigma=1.3."
    )
    formula: str | None = Field(
        None, description="Covariates of the location, as '~ age + (1 | region)'."
    )
    spread: str | None = Field(None, description="Covariates of the spread, as '~ sex'.")
    zero: str | None = Field(None, description="Covariates of the share of zeros, as '~ age'.")
    stan: Path | None = Field(None, description="Run this Stan program; see `binstan eject`.")
    data: Annotated[dict[str, Any], BeforeValidator(_stan_data)] = Field(
        {}, description="Further data for your Stan program, as a JSON file."
    )

    @property
    def truncation_columns(self) -> list[str]:
        return [x for x in (self.truncate_below, self.truncate_above) if isinstance(x, str)]

    @property
    def is_regression(self) -> bool:
        return bool(self.formula or self.spread or self.zero or self.truncation_columns)


class SamplerOptions(_Options):
    """How to fit it."""

    method: Method | None = Field(
        None, description="Default: importance for the curve model and in a batch; else nuts."
    )
    draws: int | None = Field(
        None,
        ge=400,
        le=400_000,
        description="Draws in all. Default: 4,000; in a batch, 1,000 or 2,000.",
    )
    seed: int = Field(1, ge=0, lt=2**32, description="The same seed, the same draws.")
    timeout: Finite | None = Field(None, gt=0, description="Seconds that one Stan run may take.")


class ReportOptions(_Options):
    """What to report."""

    prob: Probability = Field(0.95, description="The probability inside each interval.")
    quantile: Probabilities = Field([], description="Report this quantile, as 0.9.")
    share_below: Thresholds = Field(
        [], description="Report the share under this: a number, a column, or as 0.6*median."
    )
    share_above: Thresholds = Field([], description="Report the share over this.")
    poverty_gap: Thresholds = Field([], description="Report the poverty gap at this line.")
    quantile_ratio: Annotated[list[tuple[Probability, Probability]], BeforeValidator(_pairs)] = (
        Field([], description="Report one quantile over another, as 0.9:0.1.")
    )
    top_share: Probabilities = Field([], description="Report what the top 0.1, say, holds.")
    mean_between: Ranges = Field([], description="Report the mean inside LOW:HIGH.")
    layer: Ranges = Field([], description="Report the cost per value of the layer LOW:HIGH.")
    tvar: Probabilities = Field([], description="Report the mean beyond this quantile.")
    theil: bool = Field(False, description="Report the Theil index.")
    rebin: Annotated[list[float], BeforeValidator(_edges)] = Field(
        [], description="Report the counts between new edges, as 0,18,65,inf or 0:90:1."
    )
    untruncated: bool = Field(False, description="Report the values before truncation too.")
    effects: bool = Field(
        False, description="Of a regression: report the population and average marginal effects."
    )

    @property
    def threshold_columns(self) -> list[str]:
        given = [*self.share_below, *self.share_above, *self.poverty_gap]
        return list(dict.fromkeys(x for x in given if isinstance(x, str) and not relative(x)))


class FitOptions(ReportOptions, SamplerOptions, ModelOptions):
    """All three."""


class JointOptions(FitOptions):
    """Of a two-way table. The quantities of ReportOptions are of x and of y."""

    two_way: bool = False  # which tells these from other options, once they are plain data
    x_kind: Kind | None = Field(None, description="What x measures. Default: from its words.")
    y_kind: Kind | None = Field(None, description="What y measures. Default: from its words.")
    ratio_quantile: Probabilities = Field([], description="Report this quantile of y / x.")
    ratio_above: Annotated[list[Finite], BeforeValidator(_listed)] = Field(
        [], description="Report the share whose y / x is over this."
    )
    ratio_below: Annotated[list[Finite], BeforeValidator(_listed)] = Field(
        [], description="Report the share whose y / x is under this."
    )
    given_x: Conditions = Field([], description="Report y where x is this value, or in LOW:HIGH.")
    given_y: Conditions = Field([], description="Report x where y is this value, or in LOW:HIGH.")


def fit_options(given: Mapping[str, Any]) -> FitOptions:
    """From the plain data of a saved run."""
    return (JointOptions if given.get("two_way") else FitOptions)(**given)


def validated(kind: type[Options], given: dict[str, Any]) -> Options:
    """Options of this kind, or one InputError that names the option at fault."""
    try:
        return kind(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = str(error["loc"][0])
        if error["type"] == "extra_forbidden":
            hint = did_you_mean(name, kind.model_fields)
            raise InputError(f"There is no option {name!r}.{hint}") from None
        problem = error["msg"].removeprefix("Value error, ").replace("Input", "It")
        if isinstance(error["loc"][-1], str) and len(error["loc"]) > 1:  # one branch of a union
            problem = str(kind.model_fields[name].description).rstrip(".")
        elif error["type"] in ("float_parsing", "int_parsing"):
            problem = f"Write a plain {'whole ' * (error['type'] == 'int_parsing')}number, as 1000"
        elif name in ("family", "formula"):
            problem = "Give one; `compare` ranks several"
        value = error["input"]
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        shown = reprlib.repr(value) if name == "data" else repr(value)
        raise InputError(f"{option(name)} cannot be {shown}. {problem}.") from None
