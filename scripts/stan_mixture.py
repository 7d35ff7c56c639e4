"""A model of your own: the lognormal starter, edited into a two-part mixture in mixture.stan."""

from pathlib import Path
from typing import Any

import binstan

HERE = Path(__file__).parent
DATA, MIXTURE = HERE / "data" / "commute_minutes.csv", HERE / "mixture.stan"


def main(out: Path = Path("output/stan_mixture")) -> dict[str, Any]:
    print(f"The starter is {binstan.eject('lognormal', out)}; compare it with {MIXTURE.name}.\n")

    table = binstan.read_table(DATA, group="Harbour")
    mixture = binstan.fit(table, stan=MIXTURE)
    print(mixture, mixture.check(), sep="\n\n", end="\n\n")
    ranking = binstan.compare({"mixture": mixture, "lognormal": binstan.fit(table, "lognormal")})
    print(ranking, end="\n\n")

    summary = binstan.batch(DATA, out / "towns", stan=MIXTURE)
    print(summary[summary["quantity"] == "weight"][["group", "estimate", "lower", "upper"]])
    mixture.plot().savefig(out / "density.png")
    mixture.plot("check").savefig(out / "check.png")
    return {"mixture": mixture, "ranking": ranking, "batch": summary}


if __name__ == "__main__":
    main()
