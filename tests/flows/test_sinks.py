"""The flows' reports for a sink that sends no counts."""

import numpy as np
import pytest

from bitbayes import flows
from bitbayes.support.errors import InputError

ARGMAX = {"machine.sink": "argmax"}


def test_argmax_run_reports_same_predictions_and_accuracy_as_counts(cli):
    counted = cli("run", "table", "--json").json
    answer = cli("run", "table", "--set", "machine.sink=argmax", "--json").json
    assert (answer["predictions"], answer["accuracy"]) == (
        counted["predictions"],
        counted["accuracy"],
    )
    for inference in answer["inferences"]:
        assert inference.keys() == {
            "status",
            "cycles",
            "winner",
            "confidence",
            "exact",
            "energy_pj",
        }
        exact = inference["exact"][inference["winner"]]
        assert inference["confidence"] == pytest.approx(exact, abs=0.02)
    assert {"sink.datapath", "sink.control"} <= answer["modules"].keys()
    table = cli("run", "table", "--set", "machine.sink=argmax")
    assert ("confidence" in table.out, "TV" in table.out, table.err) == (True, False, "")


def test_argmax_stall_has_no_winner_or_confidence():
    result = flows.run("table", ARGMAX | {"machine.preset": "thesis", "machine.timeout": 10})
    assert {(item.winner, item.confidence) for item in result.inferences} == {(None, None)}
    assert (result.accuracy, set(result.predictions)) == (0, {None})
    assert result.to_frame()[["winner", "confidence"]].isna().all(axis=None)


@pytest.mark.parametrize("name", ["table", "boat"])
def test_argmax_report_and_dump_are_written(name, tmp_path):
    outputs = {"report": tmp_path / "run.html", "vcd": tmp_path / "run.vcd"}
    result = flows.run(name, ARGMAX | {"workload.count": 2}, **outputs)
    page = outputs["report"].read_text(encoding="utf-8")
    assert "exact_confidence" in page and "TV from exact" not in page
    assert np.flatnonzero(result.get_estimate(1)).tolist() == [result.winners[1]]
    assert "datapath" in outputs["vcd"].read_text()


def test_posteriors_of_argmax_raise_error_that_names_setting():
    with pytest.raises(InputError, match=r'sends no counters.*machine.sink = "counts"'):
        _ = flows.run("table", ARGMAX).tv


def test_sweep_over_sinks_has_accuracy_for_both_and_tv_for_counts():
    frame = flows.sweep("table", vary={"machine.sink": ["counts", "argmax"]}, jobs=1).to_frame()
    assert frame.accuracy[0] == frame.accuracy[1]
    assert frame.agreement[0] == frame.agreement[1]
    assert frame.tv.isna().tolist() == [False, True]


def test_ports_page_describes_argmax_fields(tmp_path):
    result = flows.hdl("table", ARGMAX, output=tmp_path)
    page = (tmp_path / result.ports).read_text()
    assert "| 1:0 | winner |" in page and "A result is 1 beat." in page


def test_unknown_sink_error_suggests_nearest():
    with pytest.raises(InputError, match=r"machine.sink: unknown sink 'argmx'.*'argmax'"):
        flows.run("table", {"machine.sink": "argmx"})


def test_localize_refuses_sink_without_counts():
    recording = np.random.default_rng(0).normal(size=(16_000, 2)), 16_000
    with pytest.raises(InputError, match="""sink must be "counts"; got 'argmax'"""):
        flows.localize(recording, np.array([[0, 0], [0.1, 0]]), settings=["machine.sink=argmax"])
