"""What a table measures, from its words."""

import re

import numpy as np

from binstan.common.options import Kind
from binstan.tables import Table, units

TIMES = {"months", "weeks", "days", "hours", "minutes", "seconds", "ms"}

_INCOME = r"incomes?|\w*einkommen|revenus?|ingresos?|rendimentos?|reddito|redditi|\w*inkomen"
_MONEY = (
    r"wages?|earnings|salar\w+|pay|prices?|rents?|miete|spending|expenditures?|costs?|net worth"
)
_SIZE = r"claims?|loss|losses|sales|assets|turnover|wealth|employees"
_AGE = r"ages?|aged|agegroup|alter|altersgruppen?|âges?|edad|edades|idades?|età|leeftijd\w*|old"
_TIME = r"durations?|times?|tenure|latency|waits?|waiting|stay|experience|service|since"
_SIGNED = (
    r"changes?|growth|differences?|gains?|(?<!tax )returns?|profits?|margins?|balances?|surplus|"
    r"net worth|equity|inflation|delays?|deviations?|errors?|anomal\w+"
)
# A unit of time as a heading's subject, and not as in "visits in the last 12 months".
_MEASURED = (
    r"(?<!last )(?<!past )(?<!\d )(?:years|months|weeks|hours|minutes|seconds)|weights?|heights?|"
    r"lengths?|widths?|depths?|speeds?|distances?|miles|temperatures?|pressure|area|volume"
)
_NUMBER_OF = (
    r"number of|no\. of|count of|how many|anzahl|nombre de|número de|numero di|aantal|^times"
)
# But not as in "BMI of children".
_COUNTED = (
    r"(?<!of )(?:visits|trips|children|siblings|partners|cigarettes|drinks|rooms|bedrooms|"
    r"vehicles|goals|items|employees)"
)
# Things whose ages are not people's.
_THINGS = (
    r"\w*buildings?|built|houses?|housing|homes?|dwellings?|structures?|propert\w+|bridges?|"
    r"dams?|pipes?|mains|roads?|vehicles?|cars?|fleets?|ships?|vessels?|aircraft|machines?|"
    r"equipment|plants?|trees?|stands?|forests?|firms?|compan\w+|business\w*|stock|rocks?|"
    r"gebäude\w*|bâtiments?|logements?|edificios?|viviendas?"
)


def kind_in_words(table: Table) -> Kind | None:
    """The kind that the heading and the labels' unit show, if any."""
    heading = re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", table.variable).lower()

    def says(words: str) -> bool:
        return _has(words, heading)

    is_money = table.unit in units.CURRENCIES
    if table.unit == "%":  # as in rent as a percentage of income
        return None
    if not is_money and (table.unit == "years" or says(_AGE)):
        is_other = says(_THINGS) or table.unit in TIMES or (says(_TIME) and not says(_AGE))
        return "time" if is_other or not could_be_people(table) else "age"
    if table.unit in TIMES:
        return "time"
    if table.unit in units.MEASURED and not is_money:
        return "measure"
    found: list[tuple[Kind, bool]] = [
        ("income", says(_INCOME)),
        ("size", says(_SIZE)),
        ("money", is_money or says(_MONEY)),
        ("time", says(_TIME)),
    ]
    return next((kind for kind, is_said in found if is_said), None)


def says_measured(table: Table) -> bool:
    """Whether the heading names something that is measured."""
    if _has(_MEASURED, _subject(table)):
        return True
    # Firms are sized by their staff as often as by their sales, and "times" may be counted.
    kind = kind_in_words(table)
    return kind not in (None, "size") and not (kind == "time" and _has(_NUMBER_OF, _subject(table)))


def says_signed(table: Table) -> bool:
    """Whether the heading or the unit names something that is often under zero."""
    return table.unit in units.SIGNED or _has(_SIGNED, _subject(table))


def says_counts(table: Table) -> bool:
    """Whether the heading or the labels name things that are counted."""
    in_labels = _has(f"times|{_COUNTED}", " ".join(table.labels[:3]).lower())
    return in_labels or _has(f"{_NUMBER_OF}|{_COUNTED}", _subject(table))


def _subject(table: Table) -> str:
    """What the bins are of: in "Number of employees by tenure", the tenure."""
    return table.variable.lower().replace("_", " ").rpartition(" by ")[2]


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", text))


def could_be_people(table: Table) -> bool:
    """Even among the dead, few are centenarians."""
    lower = table.lower[table.counts > 0]
    is_few = table.counts[table.lower >= 100].sum() <= 0.05 * table.counts.sum()
    return bool(is_few and np.max(lower) <= 110)
