"""A report is made to be sent on, so it lists nobody's own value."""

import numpy as np
import pandas as pd
import pytest

import binstan


@pytest.mark.parametrize("formula", [None, "~ years"])
def test_raw_values_are_shown_only_in_groups(formula, tmp_path):
    salaries = np.random.default_rng(1).integers(30_000, 99_000, 30) | 1
    rows = pd.DataFrame({"salary": salaries, "years": np.arange(30) % 7})
    options = {"bins": "salary", "count": "none", "method": "laplace", "draws": 400}
    fit = binstan.fit(rows, "lognormal", formula=formula, **options)
    page = fit.report(tmp_path / "report.html").read_text()
    table = page[page.index('<section id="table">') :].partition("</section>")[0]
    assert [x for x in salaries if f"{x:,}" in table or str(x) in table] == []
    assert fit.cell_table(200)["count"].astype(int).sum() == 30
