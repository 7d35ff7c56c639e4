"""Options that a regression must apply or refuse, never ignore."""

import pytest
from plot_samples import survey

import binstan
from binstan import InputError

pytestmark = pytest.mark.usefixtures("flags")

ROWS, QUICK = survey(5, 300), {"bins": "visits", "method": "laplace", "draws": 400}


def test_quantities_are_given_at_typical_values_where_there_are_no_groups(tmp_path):
    fit = binstan.fit(ROWS, "poisson", formula="~ age", share_above=4, **QUICK)
    row = fit.to_frame().set_index("quantity").loc["share_above_4"]
    predicted = fit.predict({"age": ROWS["age"].mean()}).set_index("quantity")
    assert row["estimate"] == pytest.approx(predicted.loc["share_above_4", "estimate"])
    assert "share_above_4" in str(fit) and "typical" in fit.report(tmp_path / "r.html").read_text()


def test_a_prior_goes_to_the_formulas_that_have_its_term():
    priors = {"b[age]": "normal(0, 0.1)"}
    ranked = binstan.compare(ROWS, "poisson", formula=["~ sex", "~ age"], priors=priors, **QUICK)
    assert not ranked.failures and ranked["~ age"].priors["b[age]"] == "~ normal(0, 0.1)"


def test_options_that_cannot_apply_are_refused():
    with pytest.raises(InputError, match="Leave out --continuous"):
        binstan.fit(ROWS, "poisson", formula="~ age", continuous=True, **QUICK)
    with pytest.raises(InputError, match="Give --quantile to a fit"):
        binstan.compare(ROWS, "poisson", formula=["~ sex", "~ age"], quantile=0.9, **QUICK)
