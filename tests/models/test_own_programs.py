"""The starters against the general program, and a user's edits."""

import numpy as np
import pytest
from claims import CLAIMS

import binstan
from binstan import InputError, Table, engine
from binstan.models.custom import custom_bins
from binstan.models.run import Run
from binstan.options import FitOptions
from binstan.results.custom import CustomFit

INF = np.inf
STARTERS = engine.STAN_DIR / "starters"
TABLES = {
    "lognormal": CLAIMS,
    "normal": Table.from_bounds(
        [-INF, 160, 170, 172, 180], [160, 170, 180, 172, INF], [9, 30, 50, 1, 19]
    ),
    "poisson": Table.from_labels(["0", "1-2", "3-4", "5+"], [40, 35, 15, 10]),
}


@pytest.mark.parametrize("family", TABLES)
@pytest.mark.parametrize(("method", "tolerance"), [("mle", 1e-3), ("map", 1e-3), ("nuts", 0.15)])
def test_each_starter_agrees_with_the_general_program(family, method, tolerance):
    own = binstan.fit(TABLES[family], stan=STARTERS / f"{family}.stan", method=method).summary()
    general = binstan.fit(TABLES[family], family, method=method).summary()
    general = general.drop(index="gini", errors="ignore")
    own = own.loc[general.index]
    assert (abs(own["estimate"] - general["estimate"]) <= tolerance * general["sd"]).all()
    assert own["sd"].to_numpy() == pytest.approx(general["sd"].to_numpy(), rel=0.15)


def test_a_program_gets_the_check_and_arviz_output():
    fit = binstan.fit(CLAIMS, stan=STARTERS / "lognormal.stan")
    general = binstan.fit(CLAIMS, "lognormal")
    assert fit.check().expected == pytest.approx(general.check().expected, rel=0.01)
    assert list(fit.idata["log_likelihood"]["bin"].values) == list(CLAIMS.labels)
    assert (fit.summary()["rhat"] < 1.01).all()


def test_eject_never_overwrites_an_edit(tmp_path):
    path = binstan.eject("Lognormal", tmp_path)
    assert path.read_text() == (STARTERS / "lognormal.stan").read_text()
    path.write_text("// mine")
    with pytest.raises(InputError, match="may hold your edits"):
        binstan.eject("lognormal", tmp_path)
    assert path.read_text() == "// mine"


def test_a_syntax_error_shows_the_line(tmp_path):
    (tmp_path / "my.stan").write_text("parameters {\n  real mu\n}\n")
    with pytest.raises(InputError, match=r"(?s)Syntax error.*my\.stan.*line [23]"):
        binstan.fit(CLAIMS, stan=tmp_path / "my.stan")


def test_an_option_that_cannot_reach_the_program_is_refused():
    with pytest.raises(InputError, match="--truncate-below does not reach"):
        binstan.fit(CLAIMS, stan=STARTERS / "lognormal.stan", truncate_below=1)


@pytest.mark.parametrize(("simplex", "status"), [(True, "ok"), (False, "prior-driven")])
def test_a_simplex_counts_as_one_parameter_fewer(simplex, status):
    table, rng = Table.from_edges([0, 1, 2, np.inf], [5, 9, 7]), np.random.default_rng(1)
    w = rng.dirichlet([5e6, 9e6, 7e6], (4, 100)) + (
        0 if simplex else rng.normal(0, 1e-7, (4, 100, 3))
    )
    fit = CustomFit(
        table, FitOptions(), custom_bins(table, False), ["w"], {"w": w}, None, Run("nuts")
    )
    assert fit.status == status
