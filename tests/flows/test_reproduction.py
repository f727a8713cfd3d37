"""`reproduce`, mostly with `quick=True`."""

import csv
from itertools import islice

import numpy as np
import pytest

from bitbayes import flows
from bitbayes.algorithms.codes import ProbabilityCode
from bitbayes.algorithms.skip_ahead import simulate_counters
from bitbayes.flows.reproduction.registry import EXHIBITS
from bitbayes.support.errors import MissingToolError


@pytest.mark.parametrize("name", EXHIBITS)
def test_exhibit_has_data_claims_and_labelled_axes(name):
    exhibit = flows.reproduce([name], quick=True)[name]
    assert exhibit.to_frame().select_dtypes("number").notna().any(axis=None)
    assert exhibit.claims
    axes = exhibit.plot().axes
    assert any(ax.get_xlabel() and ax.get_ylabel() for ax in axes) != name.startswith("table")


def test_command_writes_figures_data_and_verdicts(cli, tmp_path):
    exhibit = cli("reproduce", "Figure B.1", "-o", tmp_path, "--json").json["exhibits"]["figB.1"]
    assert {*exhibit["files"], "report.html"} == {path.name for path in tmp_path.iterdir()}
    assert (tmp_path / "figB.1.pdf").read_bytes().startswith(b"%PDF")
    assert [claim["verdict"] for claim in exhibit["claims"]] == ["reproduced"] * 2
    with (tmp_path / "figB.1.csv").open() as file:
        leap_row = list(csv.DictReader(file))[2]
    binomial = np.sqrt((1 - 25 / 256) / (25 / 256) / 4000)
    assert float(leap_row["rms_error"]) == pytest.approx(binomial, rel=0.1)


def test_unknown_name_is_rejected_before_any_output(cli, tmp_path):
    cli_result = cli("reproduce", "fig4.10", "fig5.1", "-o", tmp_path / "out")
    assert (cli_result.code, "'fig5.1'; choose from fig4.10" in cli_result.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_missing_tool_skips_exhibit_unless_requested(monkeypatch):
    def raise_missing_tool(study):
        raise MissingToolError("this needs pyosys")

    monkeypatch.setattr(
        "bitbayes.flows.reproduction.circuits.tabulate_phase_fpga", raise_missing_tool
    )
    monkeypatch.setattr("bitbayes.flows.reproduction.flow.EXHIBITS", ["table6.2"])
    assert flows.reproduce().skipped == {"table6.2": "this needs pyosys"}
    with pytest.raises(MissingToolError):
        flows.reproduce(["table6.2"])


def test_skip_ahead_matches_standard_machine_count_rates():
    likelihoods = np.random.default_rng(0).beta(2, 1, (6, 5))
    settings = {"machine.preset": "standard", "machine.rng": "ideal", "machine.clocks": 400_000}
    result = flows.run(settings=settings, likelihoods=likelihoods)
    history = simulate_counters(
        result.job.evidence.values[0], ProbabilityCode(8), np.random.default_rng(1)
    )
    cycle_count, counters = next(islice(history, 3000, None))
    assert counters / cycle_count == pytest.approx(result.outcome.values[0] / 400_000, rel=0.04)
