"""The pages as Chromium shows them."""

import shutil

import numpy as np
import pandas as pd
import pytest
from plot_samples import MARKUP, sample

import binstan
from binstan import report

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
MANIFEST = {"command": "binstan batch '<b>.csv'", "seed": 1, "prob": 0.9, "versions": {}}
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file at a phone's width. It must fit, ask for nothing else, and log no error."""
    page, requests, errors = browser.new_page(viewport=PHONE), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def opened(path):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        return page

    yield opened
    page.close()
    assert not errors


def summary(size):
    means = np.random.default_rng(0).permutation(size) * 10.0 + 5
    values = np.column_stack([means, means / 2, means / 3, means / 1e6, np.full(size, 3.0)]).ravel()
    names = np.repeat([f"County {k}" for k in range(size)], 5)
    columns = {"estimate": values, "sd": values / 20, "lower": 0.9 * values, "upper": 1.1 * values}
    quantities = ["mean", "median", "sd", "gini", "kappa"] * size
    frame = pd.DataFrame({"group": names, "quantity": quantities, **columns})
    return frame.assign(status="ok", method="importance", message="")


def column(page, position):
    return page.locator(f"#rows tbody tr:not(.message) td:nth-child({position})").all_inner_texts()


def test_a_fits_labels_stay_text(visit, tmp_path):
    page = visit(sample("markup").report(tmp_path / "report.html"))
    assert page.locator("#table td:first-child").all_inner_texts() == MARKUP
    assert MARKUP[2] in page.title() and MARKUP[1] in page.inner_text("h1")
    assert page.locator("b, i, script").count() == 0
    assert (
        page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 4
    )


@pytest.mark.parametrize("name", ["comparison", "regression"])
def test_wide_tables_scroll_inside_the_page(name, visit, tmp_path):
    page = visit(report.write(sample(name), tmp_path / "report.html", {}))
    assert page.locator("#answer table").count() == 2


def test_a_batch_sorts_searches_and_pages(visit, tmp_path):
    frame = summary(3221)
    frame.loc[frame.group == "County 70", ["status", "message"]] = "misfit", MARKUP[1]
    frame.loc[frame.group == "County 9", "group"] = "Doña Ana"
    frame.loc[0, ["estimate", "sd", "upper"]] = np.inf
    failed = {"group": MARKUP[2], "status": "failed", "message": "<!--<script> Row 3 is negative."}
    frame = pd.concat([frame, pd.DataFrame([failed])])
    path = report.write_batch(frame, MANIFEST, tmp_path / "report.html")
    assert path.stat().st_size < 10e6
    page = visit(path)
    assert column(page, 1)[:3] == [MARKUP[2], "County 70", "County 0"]
    assert page.locator("#rows .message").all_text_contents() == [failed["message"], MARKUP[1]]
    assert page.locator("b").count() == 0 and page.inner_text("pre") == MANIFEST["command"]
    drawn = "document.getElementById('plot').toDataURL()"
    of_means = page.evaluate(drawn)
    page.select_option("#quantity", "kappa")
    assert page.evaluate(drawn) != of_means

    means = frame[frame.quantity == "mean"].sort_values("estimate").group.tolist()
    page.click("th button:text-is('mean')")
    assert column(page, 1) == means[:100]
    page.click("#next")
    assert column(page, 1) == means[100:200]
    assert page.inner_text("#position") == "101 to 200 of 3,222"
    page.click("th button:text-is('mean')")
    assert column(page, 1) == means[::-1][:100] and column(page, 3)[0].startswith("∞*")
    page.click("th button:text-is('group')")
    assert column(page, 1)[1:4] == ["County 0", "County 1", "County 2"]

    for words, found in [("ANA dona", ["Doña Ana"]), ("negative", [MARKUP[2]]), ("[(", [])]:
        page.fill("#search", words)
        assert column(page, 1) == found


def test_a_batch_of_75_000_opens(visit, tmp_path):
    page = visit(report.write_batch(summary(75_000), MANIFEST, tmp_path / "report.html"))
    page.fill("#search", "74999")
    assert column(page, 1) == ["County 74999"]


def test_a_batch_in_which_everything_failed(visit, tmp_path):
    rows = [{"dataset": "a", "model": m, "group": np.nan, "status": "failed"} for m in "xy"]
    frame = pd.DataFrame(rows).reindex(columns=["dataset", "model", *summary(1)])
    page = visit(report.write_batch(frame, MANIFEST | {"command": None}, tmp_path / "report.html"))
    assert column(page, 2) == ["x", "y"] and not page.is_visible("#plot")
    assert page.inner_text("pre") == "binstan rerun DIR"


def test_a_real_batch(visit, tmp_path):
    path = tmp_path / "towns.csv"
    path.write_text("town,0-10,10-30,30-60,60+\nAsh,20,50,20,5\nElm,5,30,40,22\n")
    frame = binstan.batch(path, family="gamma", out=tmp_path / "run")
    page, means = visit(tmp_path / "run" / "report.html"), frame[frame.quantity == "mean"]
    assert column(page, 1) == ["Ash", "Elm"]
    shown = [float(cell.split("\n")[0]) for cell in column(page, 3)]
    assert shown == pytest.approx(list(means.estimate), abs=0.05)
