"""The covariance's privacy, the docs and the examples."""

import ast
import inspect
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import regauge as rg
from regauge._kernels.columns import PATH_COLUMNS
from regauge._kernels.covariance.store import Covariance
from regauge.cli import main
from regauge.settings import SETTINGS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TOUR = ROOT / "docs/tour.md"


def test_only_the_covariance_package_knows_how_sigma_is_stored():
    names = list(Covariance.fields)
    private = set(names[names.index("decay") :])
    assert {"scatter", "precision", "ridge"} < private
    kernels = ROOT / "src/regauge/_kernels"
    for file in [*kernels.rglob("*.py"), *ROOT.glob("src/regauge/adapter/*.py")]:
        nodes = ast.walk(ast.parse(file.read_text("utf-8")))
        used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        assert file.parent.name == "covariance" or not used & private, file


def test_every_setting_and_column_is_in_the_manual():
    for page, names in ("settings", SETTINGS), ("output", PATH_COLUMNS):
        text = (ROOT / f"docs/{page}.md").read_text("utf-8")
        assert [name for name in names if f"`{name}`" not in text] == []


def test_every_public_name_exists_and_is_in_the_reference():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    for name in rg.__all__:
        assert getattr(rg, name) is not None
        assert re.search(rf"`(rg\.)?{name}\b", reference), name


def test_notebooks_can_show_every_public_signature():
    for public in (getattr(rg, name) for name in rg.__all__):
        methods = [getattr(public, name) for name in dir(public) if not name.startswith("_")]
        for function in filter(inspect.isfunction, [public, *methods]):
            assert inspect.signature(function).parameters, function


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "streams", tmp_path / "streams")
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, capfd):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    if page == TOUR:
        assert capfd.readouterr().out.split() == "".join(blocks(page, "text")).split()
    for line in "".join(blocks(page, "sh")).splitlines():
        if written := re.fullmatch(r"printf '(.*)' >>? (\S+)", line):
            with open(written[2], "a", encoding="utf-8") as file:
                file.write(written[1].replace(r"\n", "\n"))
        if re.match(r"regauge [^|<>\\]*streams/[^|<>\\]*$", line) and "--follow" not in line:
            assert main(shlex.split(line, comments=True)[1:]) == 0, line


def test_the_tour_quotes_the_figures_that_it_prints():
    figure = r"-?\d+(?:[.,]\d+)+|(?<![\d.])\d\d+(?=%| rows| breaches)"
    quoted = set(re.findall(figure, prose(TOUR).replace("−", "-").replace("95% ", "")))
    assert len(quoted) > 10
    assert quoted <= set(re.findall(figure, "".join(blocks(TOUR, "text"))))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_of_a_page_hold(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda file: file.name)
def test_an_example_runs(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert re.search(r"\d", capsys.readouterr().out)
