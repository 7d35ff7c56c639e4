"""Run every built-in model and method. With a platform wheel, that needs no compiler.

python scripts/wheel/check.py
"""

import time
from pathlib import Path
from typing import get_args

import binstan
from binstan.common.options import Method

DATA = Path(__file__).resolve().parents[1] / "data"
INCOMES = DATA / "income_brackets.csv"
CODES = {1: "never", 2: "1-2", 3: "3-4", 4: "5+"}
FITS = [
    (INCOMES, {}),
    (INCOMES, {"family": "dagum"}),
    (DATA / "commute_minutes.csv", {"family": "lognormal", "components": 2, "group": "Harbour"}),
    (
        DATA / "survey_visits.csv",
        {"family": "negbin", "formula": "~ sex", "bins": "visits", "label": CODES},
    ),
]


def main() -> None:
    binstan.fit  # noqa: B018  (the imports are no part of a fit's time)
    for which in ("first", "second"):
        start = time.perf_counter()
        binstan.fit(INCOMES).summary()
        print(f"The {which} default fit took {time.perf_counter() - start:.2f} s.")
    statuses = {
        binstan.fit(file, method=method, **options).status
        for file, options in FITS
        for method in get_args(Method)
    }
    statuses.add(binstan.joint(DATA / "rent_by_income.csv").status)
    statuses.update(binstan.batch(DATA / "acs_incomes.csv", pool="~ 1")["status"])
    if statuses - {"ok", "misfit"}:
        raise SystemExit(f"Some fits are unusable: {statuses}.")
    print("Every model and method ran.")


if __name__ == "__main__":
    main()
