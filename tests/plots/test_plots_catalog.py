import subprocess
import sys

import matplotlib
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from plot_samples import MARKUP, NAMES, sample

from binstan import InputError, plots
from binstan.plots.canvas import png
from binstan.plots.labels import plain

PNG = b"\x89PNG"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_every_kind_draws_without_a_warning(name):
    result, settings = sample(name), dict(matplotlib.rcParams)
    for kind in plots.kinds(result):
        if kind in ("trace", "autocorrelation"):  # one panel stands for the rest
            figure = result.plot(kind, quantity=result.default_estimates[-1].quantity)
        else:
            figure = result.plot(kind)
        figure.draw_without_rendering()
        assert any(ax.has_data() for ax in figure.axes), kind
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nuts", ["density", "posterior", "check", "cdf", "trace"]),
        ("overlap", ["density", "posterior", "check", "cdf"]),
        ("comparison", ["ranking", "overlay"]),
        ("regression", ["forest", "pooling", "effect", "check", "trace"]),
    ],
)
def test_saved_images(name, expected):
    images = plots.images(sample(name))
    assert list(images) == expected
    assert all(image.startswith(PNG) for image in images.values())


def test_a_plot_that_fails_costs_only_itself(monkeypatch, caplog):
    monkeypatch.setattr("binstan.plots.density.density", lambda fit: 1 / 0)
    assert list(plots.images(sample("overlap"))) == ["posterior", "check", "cdf"]
    assert "density plot could not be drawn" in caplog.text


@pytest.mark.parametrize(
    ("name", "kind", "options", "message"),
    [
        ("claims", "densty", {}, "Did you mean 'density'.*density, posterior, update"),
        ("flexible", "update", {}, "no 'update' plot"),
        ("mle", "update", {}, "no 'update' plot"),
        ("mle", "lorenz", {}, "no 'lorenz' plot"),
        ("mle", "density", {"log": True}, "needs positive values"),
        ("claims", "density", {"colour": 1}, "no option 'colour'. It takes log, ax"),
        ("claims", "posterior", {"quantity": "maen"}, "Did you mean 'mean'"),
        ("claims", "update", {"quantity": "mean"}, "mu, sigma"),
        ("claims", "trace", {"quantity": "x"}, "no quantity 'x'"),
        ("comparison", "density", {}, "ranking, overlay"),
        ("regression", "effect", {"covariate": "height"}, "not a covariate"),
        ("regression", "effect", {"quantity": "gini"}, "no quantity 'gini'"),
        ("regression", "pooling", {"by": "sex"}, "are of region"),
        ("regression", "check", {"groups": ["x"]}, "no group 'x'"),
    ],
)
def test_mistakes_are_named(name, kind, options, message):
    with pytest.raises(InputError, match=message):
        sample(name).plot(kind, **options)


def test_draws_on_the_callers_axes():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert sample("claims").plot(ax=left) is figure
    assert left.has_data() and left.get_legend() and not right.has_data()


def test_users_text_is_not_mathematics():
    figure = sample("markup").plot("check")
    assert png(figure).startswith(PNG)
    drawn = [text._preprocess_math(text.get_text()) for text in figure.findobj(Text)]
    assert not any(is_math for _, is_math in drawn)
    assert set(MARKUP[:3]) <= {" ".join(text.split()) for text, _ in drawn}


def test_long_labels_keep_their_ends():
    labels = [plain("Households " * 20 + end, 30) for end in ("north", "south")]
    assert [label[-5:] for label in labels] == ["north", "south"]
    assert all(len(line) <= 30 for label in labels for line in label.split("\n"))


def test_a_figure_shows_itself_without_pyplot():
    code = (
        "import sys; from binstan import plots, random_walk_metropolis as walk\n"
        "figure = plots.trace(walk(lambda x: -x * x, {'x': 0.0}, draws=50))\n"
        "assert figure._repr_png_()[1:4] == b'PNG' and 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
