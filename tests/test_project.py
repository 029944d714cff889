"""The layers, the docs and the examples."""

import ast
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import regauge as rg
from regauge.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LAYERS = [
    "arrays.py",
    "arrays",
    "_kernels",
    "shared",
    "model",
    "batch",
    "online",
    "io",
    "analysis",
    "gauge_study",
    "monitor",
    "integrations",
    "report",
    "cli",
]


def layer_of(name):
    """Modules at the top of the package, such as errors, are shared by all but the kernels."""
    return LAYERS.index(name if name in LAYERS else "shared")


def test_imports_point_down():
    files = [
        file
        for file in (ROOT / "src/regauge").rglob("*.py")
        if file.parts[-2:-1] != ("regauge",) or not file.name.startswith("__")
    ]
    assert len(files) > 50
    for file in files:
        own = layer_of(file.relative_to(ROOT / "src/regauge").parts[0])
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for top, second, *_ in (f"{prefix}{name.name}.".split(".") for name in node.names):
                    assert top != "regauge" or layer_of(second) <= own, (file, second)
                    assert top != "matplotlib" or LAYERS[own] == "report", file
                    assert top != "numba" or own == 2, file


def test_every_public_name_exists_and_is_in_the_reference():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    for name in rg.__all__:
        assert getattr(rg, name) is not None
        assert re.search(rf"`(rg\.)?{name}\b", reference), name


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


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_hold(page):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    for line in "".join(blocks(page, "sh")).splitlines():
        if re.match(r"regauge [^|<>\\]*streams/[^|<>\\]*$", line) and "--follow" not in line:
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda file: file.name)
def test_an_example_runs(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert re.search(r"\d", capsys.readouterr().out)
