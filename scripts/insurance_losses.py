"""Banded insurance losses over a deductible: the best family, a high percentile, a layer's cost.

The table is simulated: 5,000 losses from lognormal(8, 1.4), of which those under the deductible
were never reported. The true values among reported losses are in TRUTH.
"""

from pathlib import Path

import binstan

DATA = Path(__file__).parent / "data" / "insurance_losses.csv"
DEDUCTIBLE, LAYER = 1_000, (25_000, 100_000)
FAMILIES = ["lognormal", "gamma", "weibull", "loglogistic", "lomax", "pareto"]
TRUTH = {"q0.99": 87_892, "layer_25000_100000": 1_954}


def main(out: Path = Path("output/insurance_losses")) -> binstan.Comparison:
    table = binstan.read_table(DATA)
    careless = binstan.fit(table, "lognormal", method="importance")
    print("Without the deductible:", careless.notes[0], end="\n\n")

    comparison = binstan.compare(table, FAMILIES, truncate_below=DEDUCTIBLE)
    print(comparison)

    best = comparison.best
    for name, fit in [(best.title, best), ("Weighted average", comparison.average())]:
        print(f"\n{name}, per reported loss:")
        for estimate in (fit.quantile(0.99), fit.layer(*LAYER)):
            print(f"  {estimate}; the truth is {TRUTH[estimate.quantity]:,}")

    out.mkdir(parents=True, exist_ok=True)
    best.plot().savefig(out / "fit.png")
    comparison.plot().savefig(out / "ranking.png")
    print(f"\nPlots are in {out}")
    return comparison


if __name__ == "__main__":
    main()
