"""Which areas' incomes changed between two years, at the same prices.

Give the table B19001 of each year as the US Census API returns it, and the ratio of their prices.
The default files are made up.
"""

import argparse
from pathlib import Path

import pandas as pd

import binstan

DATA = Path(__file__).parent / "data"
FIRST, SECOND, PRICES = DATA / "incomes_2022.csv", DATA / "incomes_2023.csv", 1.04


def main(
    out: Path = Path("output/changed_areas"),
    first: Path = FIRST,
    second: Path = SECOND,
    prices: float = PRICES,
) -> pd.DataFrame:
    # The Bureau's margins are at 90%. They give each table its effective sample size.
    changes = binstan.diff(first, second, scale_first=prices, prob=0.9)
    changes.save(out)

    rows = changes.to_frame()
    medians = rows[rows["quantity"] == "median"].set_index("group")
    medians = medians.assign(changed=(medians["lower"] > 0) | (medians["upper"] < 0))
    shown = medians[["name", "estimate", "lower", "upper", "prob_rise", "changed", "status"]]
    print(shown.sort_values("estimate").round(2).to_string(), *changes.notes, sep="\n")
    print(f"With no change at all, about {len(medians) / 10:.0f} would seem to have changed.")

    changes.plot(medians["estimate"].abs().idxmax()).savefig(out / "by_quantile.png")
    print(f"The table and the plots are in {out}")
    return shown


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=Path, nargs="?", default=FIRST)
    parser.add_argument("second", type=Path, nargs="?", default=SECOND)
    parser.add_argument("--prices", type=float, help="the second year's over the first's")
    given = parser.parse_args()
    if given.prices is None and given.first != FIRST:
        parser.error("give --prices, such as 1.0244, or 1 to compare the values as they stand")
    main(first=given.first, second=given.second, prices=given.prices or PRICES)
