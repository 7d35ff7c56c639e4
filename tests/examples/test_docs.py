"""The manual's `python` and `console` blocks run, in order, in a copy of scripts/."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from commands import run

from binstan.batches.options import BatchOptions, SetOptions
from binstan.common.options import FitOptions
from binstan.common.spelling import flag
from binstan.reading import ReadOptions

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    monkeypatch.chdir(tmp_path if page.name == "README.md" else tmp_path / "scripts")
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for command in re.findall(r"^\$ (.*)", code.replace("\\\n", ""), re.M):
            program, *arguments = shlex.split(command, comments=True)
            if program == "cd":
                monkeypatch.chdir(*arguments)
            else:
                outcome = run(*arguments)
                assert (program, outcome.status) == ("binstan", 0), (command, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_option_and_the_readme_every_page():
    reference = (ROOT / "docs" / "reference.md").read_text()
    kinds = FitOptions, ReadOptions, BatchOptions, SetOptions
    names = [name for kind in kinds for name in kind.model_fields]
    assert [name for name in names if not re.search(rf"`{flag(name)}[` ]", reference)] == []
    assert [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()] == []
