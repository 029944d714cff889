"""`regauge study`: its files, and the same result on one thread, on all cores and on Dask."""

import inspect
import io
import json
from argparse import ArgumentParser

import pandas as pd
import pytest

from regauge import study
from regauge.cli import main
from regauge.cli.study import configure
from regauge.io import write_csv
from regauge.settings import SETTINGS
from regauge.strict_json import plain

QUICK = ["--half-life", "21", "--replicates", "3", "--iterations", "3"]


def test_the_report_on_all_cores(returns, small, tmp_path, capsys):
    write_csv(returns.assign(**{"<b>twin": returns["A1"]}), tmp_path / "panel.csv")
    assert main(["study", str(tmp_path / "panel.csv"), *QUICK, "--out", str(tmp_path)]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert all(statement in said for statement in small.statements.values())
    assert {file.name[0] for file in tmp_path.glob("?_*.csv")} == set("abcde")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (page.count("<figure>"), len(list(tmp_path.glob("*.png")))) == (5, 6)
    assert all(f"<dt>{file.name}" in page for file in tmp_path.glob("?_*.csv"))
    assert "earlier ones: &lt;b&gt;twin" in page
    claims = pd.read_csv(tmp_path / "claims.csv")
    assert claims["outcome"].tolist() == small.summary["outcome"].tolist()
    for name, table in small.tables.items():
        write_csv(table, expected := io.StringIO())
        assert (tmp_path / f"{name}.csv").read_text("utf-8") == expected.getvalue(), name


def test_every_setting_on_offer_is_one_that_the_study_takes():
    configure(parser := ArgumentParser())
    offered = set(vars(parser.parse_args(["file"]))) & set(SETTINGS)
    assert offered - set(inspect.signature(study).parameters) == {"half_life"}


def test_a_short_file_gets_one_message(returns, tmp_path, capsys):
    write_csv(returns[:100], tmp_path / "short.csv")
    assert main(["study", str(tmp_path / "short.csv")]) == 2
    assert "error: The study needs 250 rows" in capsys.readouterr().err


def test_a_dask_cluster_changes_no_bit(returns, small, tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    write_csv(returns, tmp_path / "panel.csv")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path),
    ) as cluster:
        flags = [*QUICK, "--json", "--scheduler", cluster.scheduler_address]
        assert main(["study", str(tmp_path / "panel.csv"), *flags]) == 0
        assert cluster.scheduler.n_tasks > 100
    summary = json.loads(capsys.readouterr().out)["summary"]
    assert {name: summary[name] for name in small.tables} == plain(small.tables)
