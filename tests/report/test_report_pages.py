import html
import re

import numpy as np
import pytest
from claims import CLAIMS
from plot_samples import NAMES, quick, sample

import binstan
from binstan import InputError, report
from binstan.report import answers
from binstan.results.wording import spoken

SECTIONS = ["answer", "trust", "table", "plots", "model", "repeat"]


def sections(result, tmp_path):
    """Each section's text. The plots have tests of their own."""
    page = report.write(result, tmp_path / "report.html", {}).read_text(encoding="utf-8")
    found = re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.S)
    return {k: " ".join(html.unescape(re.sub("<[^>]*>", " ", v)).split()) for k, v in found}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_every_result_has_its_sections_and_loses_no_note(name, tmp_path, caplog):
    result = sample(name)
    caplog.clear()
    found = sections(result, tmp_path)
    assert list(found) == SECTIONS
    in_notebook = html.unescape(result._repr_html_())
    for note in result.notes:
        assert note in found["trust"] + found["table"] and note in in_notebook
    run = getattr(result, "best", result).run
    assert " ".join(run.sources[run.program].split()) in found["model"]
    assert not caplog.records
    assert not re.search(r"\b(nan|None)\b", found["answer"] + found["trust"])
    assert len(in_notebook) < 12_000 and "<img" not in result._repr_html_()


def test_the_answer_has_the_users_units(tmp_path):
    fit = sample("claims")
    found, mean, share = sections(fit, tmp_path), fit.mean(), fit.share_above(1000)
    assert (
        f"The mean of “Claim size” is ${mean.estimate:,.0f} "
        f"(95% interval: ${mean.lower:,.0f} to ${mean.upper:,.0f})."
    ) in found["answer"]
    assert f"The share above 1,000 is {share.estimate:.1%} " in found["answer"]
    assert "The 90th percentile is $" in found["answer"]
    assert "The Gini coefficient is 0." in found["answer"]
    assert "5.3% of the counts lie in '5000+'" in found["trust"]
    assert "lognormal_lcdf" in found["model"] and f"mu {fit.priors['mu']}" in found["model"]
    assert "binstan rerun DIR" in found["repeat"]


@pytest.mark.parametrize(
    ("name", "section", "text"),
    [
        ("claims", "trust", "Priors good"),
        ("claims", "trust", "Open bins caution"),
        ("nuts", "trust", "Convergence good Fitted by NUTS: 0 divergences, largest R-hat 1.0"),
        ("conflict", "trust", "Priors caution Stronger or weaker priors would move"),
        ("conflict", "trust", "Fit problem The lognormal does not fit"),
        ("conflict", "answer", "The model contradicts the table"),
        ("prior-driven", "answer", "these numbers come from the priors"),
        ("overlap", "trust", "Fit good The gamma is consistent"),
        ("infinite", "answer", "The mean of “Claim size” is infinite."),
        ("partly infinite", "answer", "The mean is infinite in"),
        ("mle", "model", "No priors were used."),
        ("markup", "table", "Left out: <i>refused</i> (7): a non-answer."),
        ("comparison", "answer", "predicts the data best is lognormal"),
        ("regression", "answer", "Against “f”, sex “m” goes with"),
    ],
)
def test_what_a_reader_is_told(name, section, text, tmp_path):
    assert text in sections(sample(name), tmp_path)[section]


def test_a_regressions_ratios(tmp_path):
    fit = sample("regression")
    [ratio] = re.findall(r"unit of age goes with ([\d.]+) times", sections(fit, tmp_path)["answer"])
    assert float(ratio) == pytest.approx(np.exp(fit.summary().estimate["b[age]"]), abs=1e-3)


def test_an_unconverged_fit_says_so_first(tmp_path):
    fit = quick(CLAIMS, "lognormal")
    fit.run.problems.append("3 divergences")
    found = sections(fit, tmp_path)
    assert found["answer"].startswith("The computation did not converge.")
    assert "Convergence problem Not converged: 3 divergences" in found["trust"]


def test_the_command_of_a_file(tmp_path):
    path = tmp_path / "my table.csv"
    path.write_text("lower,upper,count\n0,10,20\n10,30,50\n30,,9\n")
    repeat = sections(binstan.fit(path, "gamma", method="map"), tmp_path)["repeat"]
    assert f"binstan fit '{path}' --family gamma --method map" in repeat


def test_only_a_report_is_overwritten(tmp_path):
    fit, path = sample("overlap"), tmp_path / "a" / "b" / "page.html"
    assert report.write(fit, path, {}) == path
    report.write(sample("mle"), path, {})
    assert "Normal family" in path.read_text(encoding="utf-8")
    path.write_text("<html>mine</html>")
    with pytest.raises(InputError, match="not a binstan report"):
        fit.report(path)
    with pytest.raises(InputError, match="is a folder"):
        fit.report(path.parent)
    with pytest.raises(InputError, match="Cannot write"):
        report.write(fit, path / "under a file.html", {})
    assert path.read_text() == "<html>mine</html>" and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("q0.01", "1st percentile"),
        ("q0.12", "12th percentile"),
        ("q0.995", "99.5th percentile"),
        ("tvar_0.99", "mean beyond the 99th percentile"),
        ("share_below_-2.5", "share below -2.5"),
        ("layer_1000_inf", "cost per value of the layer from 1,000 to inf"),
        ("q", "q"),
        ("mu_2", "mu_2"),
    ],
)
def test_quantities_in_words(name, words):
    assert spoken(name) == words


def test_a_comparisons_range_leaves_out_models_that_the_table_contradicts():
    def mean_sentence(families):
        said = answers.answer(binstan.compare(CLAIMS, families))
        return next(sentence for sentence in said if "the mean" in sentence)

    assert "runs from" in mean_sentence(["lognormal", "dagum", "gb2"])
    assert "runs from" not in mean_sentence(["lognormal", "exponential"])
