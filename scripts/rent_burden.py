"""The share of renters who pay over 30% of their income, from a table of rent by income.

Give the US Census table B25122 of one area, or any grid with incomes down and monthly rents across.
The default file is made up.
"""

import sys
from pathlib import Path

import binstan

FILE = Path(__file__).parent / "data" / "rent_by_income.csv"


def main(out: Path = Path("output/rent_burden"), file: Path = FILE) -> binstan.JointFit:
    # Twelve rents make a year's, so the ratio is the part of income that goes on rent.
    fit = binstan.joint(file, out, scale_y=12, y_kind="money", ratio_above=[0.3, 0.5])
    print(fit)

    print("Of renters with an income under 35,000:", fit.y_given(0, 35_000).median() / 12)
    print(f"The report and the plots are in {out}")
    return fit


if __name__ == "__main__":
    main(file=Path(sys.argv[1]) if sys.argv[1:] else FILE)
