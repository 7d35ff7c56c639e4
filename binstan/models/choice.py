"""From options to the model that they ask for. A new model is one more entry in MODELS."""

from binstan.common.errors import InputError, OptionError
from binstan.common.options import FitOptions, JointOptions, ModelOptions
from binstan.common.spelling import option
from binstan.families import FAMILIES, Family, family_named
from binstan.models.average import AverageModel, ReadingsModel
from binstan.models.base import Input, Model, needs_family_for_tails, table_of
from binstan.models.curve import CurveModel
from binstan.models.custom import CustomModel, EditedCurve, Source, own_model
from binstan.models.family import FamilyModel
from binstan.models.joint.model import JointModel
from binstan.models.mixture import MixtureModel
from binstan.models.populations import PopulationsModel
from binstan.models.readings import Reading
from binstan.models.regression.model import RegressionModel
from binstan.models.support import (
    chance_of_counts,
    constant_of,
    has_negative_values,
    is_discrete,
    number,
    truncation,
    with_exact_zero,
)
from binstan.tables import Cells, Table

MODELS: list[type[Model]] = [
    FamilyModel,
    MixtureModel,
    CurveModel,
    RegressionModel,
    CustomModel,
    EditedCurve,
    AverageModel,
    ReadingsModel,
    PopulationsModel,
    JointModel,
]


def model_of(
    data: Input, options: FitOptions, source: Source | None = None, reading: Reading | None = None
) -> Model:
    """With a family and `flexible`, this is the family's model, whose fit centres the curve."""
    _check_reports(options)
    if source is not None:
        if options.zero or options.truncation_columns:
            raise OptionError(
                f"Neither {option('zero')} nor a column of limits reaches your own Stan program. "
                f"Give what it needs with {option('data')}."
            )
        return own_model(data, options, source, reading)
    _check(options)
    table = table_of(data)
    chance_of_counts(table, options)  # refuses flags that contradict the family
    if isinstance(data, Cells):
        return RegressionModel.of(data, options)
    if options.family is None:
        return CurveModel.of(table, options, reading=reading)
    if (table.mean is not None or table.bin_means is not None) and not options.flexible:
        raise InputError(
            f"Only the curve model takes {option('mean')} and {option('bin_means')}. "
            f"Add {option('flexible', True)} to the fit of this family."
        )
    kind = MixtureModel if (options.components or 1) > 1 else FamilyModel
    return kind.of(table, family_named(options.family), options)


def programs_of(options: ModelOptions) -> list[str]:
    """The built-in programs that such a fit will run."""
    if options.is_regression:
        return ["regression"]
    if isinstance(options, JointOptions):
        return ["curve", "joint"]
    named = ["mixture" if (options.components or 1) > 1 else "family"] * bool(options.family)
    return named + ["curve"] * (options.flexible or not options.family)


def suitable_families(table: Table, options: ModelOptions) -> list[Family]:
    """Those of the table's kind whose support holds it, and whose constant is given."""
    discrete = is_discrete(table, options)
    families = [
        family
        for family in FAMILIES.values()
        if family.discrete == discrete
        and (family.constant is None or (constant_of(family, options) or 0) > 0)
    ]
    if not discrete and has_negative_values(table):
        return [family for family in families if family.signed]
    zeros = with_exact_zero(table, options)
    if not discrete and (table.counts[(zeros.lower == 0) & (zeros.upper == 0)] > 0).any():
        return [family for family in families if not family.signed]  # zeros have a share
    if discrete and (number(options.truncate_below) or 0) > 0:
        return [family for family in families if not family.name.startswith("zi-")]
    return families


def _check_reports(options: FitOptions) -> None:
    if options.effects and (options.stan or not options.formula):
        raise OptionError(
            f"{option('effects', True)} needs a {option('formula')} and a built-in model."
        )
    if not options.untruncated:
        return
    if not truncation(options, options.family and family_named(options.family).constant):
        raise OptionError(
            f"{option('untruncated', True)} needs {option('truncate_below')} or "
            f"{option('truncate_above')}."
        )
    if options.flexible or not options.family:
        raise OptionError(str(needs_family_for_tails()))


def _check(options: ModelOptions) -> None:
    if options.data:
        raise OptionError(f"{option('data')} is for your own program. Give {option('stan')} too.")
    if "kappa" in options.priors.keys() | options.fix.keys():
        raise OptionError(
            "The curve model has no kappa: it learns how far the table strays. Leave it out."
        )
    if options.family is not None:
        if options.kind:
            raise OptionError(
                f"Give {option('kind')} or {option('family')}: each is a prior shape."
            )
        return
    for name in () if options.is_regression else sorted({*options.priors, *options.fix}):
        raise OptionError(
            f"A prior or value for {name} needs {option('family')}, to say whose it is."
        )
    if options.components:
        raise OptionError(
            f"{option('components')} needs {option('family', 'lognormal')} or normal."
        )
