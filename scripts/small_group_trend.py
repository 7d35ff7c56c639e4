"""The median income of one small group over seven years, at the last year's prices.

Each year's table has some 150 answers, so it says little alone. Pooling finds the trend.
The files are made up, with a real rise of 3% a year.
"""

from pathlib import Path

import pandas as pd

import binstan

DATA = Path(__file__).parent / "data"


def main(out: Path = Path("output/small_group_trend")) -> pd.DataFrame:
    # The year is taken from each file's name.
    files = sorted((DATA / "small_group").glob("incomes_*.csv"))
    summary = binstan.batch(files, out, pool="~ year", scale=DATA / "prices.csv")

    medians = summary[summary["quantity"] == "median"].set_index("group")
    print(medians[["alone", "estimate", "lower", "upper", "status"]].round(-2))
    print(pd.read_csv(out / "effects.csv").round(3).to_string(index=False))
    print(f"The trend plot is {out / 'trend.png'}")
    return medians


if __name__ == "__main__":
    main()
