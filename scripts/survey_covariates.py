"""Who visits the doctor? A regression on coded survey answers.

The data are made up: 900 respondents with negative binomial visits (phi 1.5), whose log mean rises
by 0.018 a year of age, is 0.3 lower for men, and differs by region.
"""

from pathlib import Path

import binstan

DATA = Path(__file__).parent / "data" / "survey_visits.csv"
ANSWERS = {"bins": "visits", "label": {1: "never", 2: "1-2", 3: "3-4", 4: "5+"}}


def main(out: Path = Path("output/survey_covariates")) -> binstan.Fit:
    out.mkdir(parents=True, exist_ok=True)

    # People differ more than a Poisson allows.
    families = binstan.compare(DATA, ["poisson", "negbin"], count="none", by="none", **ANSWERS)
    print(families, end="\n\n")

    # The normal approximation is quick, and close with this many answers. The default is NUTS.
    formula = "~ age + sex + (1 | region)"
    fit = binstan.fit(DATA, "negbin", formula=formula, method="laplace", draws=1000, **ANSWERS)
    print(fit, end="\n\n")

    print("Men against women:", fit.contrast({"sex": "male"}, {"sex": "female"}, ratio=True))
    print("Age 65 against 25:", fit.contrast({"age": 65}, {"age": 25}))
    print("Everyone surveyed:", fit.mean())
    print("\nAverage marginal effects:")
    print(fit.effects(share_above=4).to_string(index=False, float_format="{:.3f}".format))
    print("\nA woman of 60, in a surveyed region and in another:")
    women = {"age": 60, "sex": "female", "region": ["Coast", "Elsewhere"]}
    print(fit.predict(women, share_above=4).to_string(index=False, float_format="{:.2f}".format))

    fit.to_frame().to_csv(out / "summary.csv", index=False)
    for kind in ("forest", "pooling", "effect", "check"):
        fit.plot(kind).savefig(out / f"{kind}.png")
    print(f"\nWrote summary.csv and four plots to {out}")
    return fit


if __name__ == "__main__":
    main()
