"""Flying bombs on south London: counts with a top code.

R. D. Clarke (1946) counted the hits in 576 squares, to learn whether the bombs fell in clusters.
If they fell at random, a Poisson fits, and the families with more spread add nothing.
"""

from pathlib import Path

import binstan

HITS = {"0": 229, "1": 211, "2": 93, "3": 35, "4": 7, "5 and over": 1}


def main(out: Path = Path("output/flying_bombs")) -> binstan.Comparison:
    table = binstan.Table.from_labels(HITS, list(HITS.values()), variable="Hits in a square")
    fit = binstan.fit(table, "poisson", share_above=4)
    print(fit, fit.check(), sep="\n\n", end="\n\n")

    comparison = binstan.compare(table)
    print(comparison)

    out.mkdir(parents=True, exist_ok=True)
    fit.plot().savefig(out / "fit.png")
    fit.plot("check").savefig(out / "check.png")
    comparison.plot().savefig(out / "ranking.png")
    print(f"\nPlots are in {out}")
    return comparison


if __name__ == "__main__":
    main()
