"""Median, Gini and the share under $25,000 for every county in a file of income brackets.

Give a table B19001 as downloaded from the US Census Bureau. The default file is made up.
"""

import argparse
from pathlib import Path

import pandas as pd

import binstan

SAMPLE = Path(__file__).parent / "data" / "acs_incomes.csv"


def main(out: Path = Path("output/county_incomes"), file: Path = SAMPLE) -> pd.DataFrame:
    # The file's margins of error give each county its effective sample size.
    summary = binstan.batch(file, out / "counties", share_below=25_000)
    shown = summary[summary["quantity"].isin(["median", "gini", "share_below_25000"])]
    print(shown.set_index(["group", "quantity"])[["estimate", "lower", "upper"]].round(3))

    table = next(iter(binstan.read_tables(file).values()))
    fit = binstan.fit(table)
    print(f"\n{fit}")
    fit.plot().savefig(out / "density.png")
    fit.plot("lorenz").savefig(out / "lorenz.png")
    print(f"\nThe report is {out / 'counties' / 'report.html'}")
    return summary


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=SAMPLE)
    main(file=parser.parse_args().file)
