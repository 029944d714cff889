"""The commands under the shells, pipes, encodings and file names of Windows and macOS."""

import errno
import io
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import regauge as rg
from regauge.cli import main

ROOT = Path(__file__).parents[2]
NAME = "Сбербанк"


@pytest.fixture(autouse=True)
def returns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    returns = rg.simulate(200, 3).returns.set_axis([NAME, "b", "C"], axis=1)
    returns.iloc[-1, 0] = -0.2
    returns.to_csv("returns.csv")
    return returns


def test_patterns_that_the_shell_has_left_are_expanded(returns, capsys, monkeypatch, tmp_path):
    os.mkdir("data [1]")
    for name in returns:
        returns[name].to_csv(f"data [1]/{name}.csv")
    for home in "HOME", "USERPROFILE":
        monkeypatch.setenv(home, str(tmp_path))
    assert main(["inspect", *(f"data [1]/{name}.csv" for name in ("b", "C", NAME))]) == 0
    expected = capsys.readouterr().out.splitlines()[-4:]
    for pattern in "data [1]/*.csv", "~/data [1]/*.cs?":
        assert main(["inspect", pattern]) == 0
        assert capsys.readouterr().out.splitlines()[-4:] == expected
    assert main(["inspect", "*.xlsx"]) == 2
    assert "*.xlsx: cannot be opened" in capsys.readouterr().err


def test_a_folder_is_called_one_though_windows_denies_access_to_it(monkeypatch):
    def deny(path, *_):
        raise PermissionError(errno.EACCES, "Permission denied", path)

    monkeypatch.setattr("regauge.io.source.open", deny, raising=False)
    with pytest.raises(rg.InputError, match="is a folder"):
        rg.read_returns(".")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_under_another_name_is_not_overwritten(link, capsys):
    """Where names ignore case, Path.csv and path.csv are one file, as these links are."""
    os.mkdir("o")
    shutil.copy("returns.csv", "o/Input.csv")
    link(os.path.abspath("o/Input.csv"), "o/path.csv")
    assert main(["replay", "o/Input.csv", "--out", "o"]) == 2
    assert "would overwrite the input" in capsys.readouterr().err
    assert Path("o/Input.csv").read_bytes() == Path("returns.csv").read_bytes()


class Screen(io.BytesIO):
    def isatty(self):
        return True


def output_in_cp1252(monkeypatch, device, *words):
    stream = io.TextIOWrapper(device, "cp1252")
    with monkeypatch.context() as patch:
        patch.setattr("rich._console", None)
        patch.setenv("COLUMNS", "200")
        for name in "stdout", "stderr":
            patch.setattr(sys, name, stream)
        assert main(words) == 0
    stream.flush()
    return device.getvalue()


def test_a_redirected_summary_is_in_utf8_unless_the_user_says_otherwise(monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    assert NAME.encode() in output_in_cp1252(monkeypatch, io.BytesIO(), "inspect", "returns.csv")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    spelled = ascii(NAME)[1:-1].encode()
    assert spelled in output_in_cp1252(monkeypatch, io.BytesIO(), "inspect", "returns.csv")


def test_the_live_view_on_a_cp1252_terminal(monkeypatch):
    screen = output_in_cp1252(monkeypatch, Screen(), "monitor", "returns.csv", "--state", "s")
    assert ascii(NAME)[1:-1].encode() in screen
    assert re.search(rb"row size.*[_.\-:=+*#]{50}", screen)
    assert rb"\u25" not in screen


@pytest.mark.parametrize(
    "command", ["inspect returns.csv", "inspect returns.csv --json", "simulate"]
)
def test_a_reader_that_leaves_is_no_error(monkeypatch, capsys, command):
    class Pipe(io.FileIO):
        def write(self, data):
            if os.path.samestat(os.fstat(self.fileno()), os.stat(os.devnull)):
                return len(data)
            raise OSError(errno.EINVAL, "Invalid argument")

    with io.TextIOWrapper(io.BufferedWriter(Pipe("pipe", "w"))) as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        assert main(command.split()) == 0
    assert "error" not in capsys.readouterr().err


def test_the_readme_has_the_makefiles_commands_for_windows():
    recipes = re.findall(
        r"^(?:demo|test):.*\n\t\$\(BIN\)/(.*)", (ROOT / "Makefile").read_text(), re.M
    )
    readme = (ROOT / "README.md").read_text("utf-8")
    assert re.findall(r"^uv run (?:--extra dev )?(.*)", readme, re.M) == recipes
