"""Tests of `fit`, and of the fitted design's results on missing and extreme readings."""

import csv
import subprocess
import tomllib

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm

from bitbayes import flows
from bitbayes.support.errors import InputError

WEATHER = """\
id,Sky,Heat,note,play
1,sunny,30,hot on the 3rd,no
2,sunny,31,,no
3,Sunny,,,no
4,wet,10,,yes
5,wet,11,,yes
6,sunny,12,late,Yes
7,wet,50,,
"""


@pytest.fixture
def weather(tmp_path):
    (tmp_path / "log.csv").write_text(WEATHER)
    return flows.fit(tmp_path / "log.csv", label="Play", output=tmp_path / "weather.toml")


def test_tables_use_add_one_smoothing(weather):
    sky, heat = weather.model.sensors
    assert (weather.model.states, weather.model.prior) == (("no", "yes"), (0.5, 0.5))
    assert (sky.values, sky.table) == (("sunny", "wet"), ((0.8, 0.4), (0.2, 0.6)))
    assert (heat.edges, heat.table) == ((21,), ((0.25, 0.8), (0.75, 0.2)))
    assert (set(weather.skipped), weather.rows, weather.unlabelled) == ({"id", "note"}, 6, 1)


def test_missing_readings_bypass_and_extreme_readings_saturate(weather, tmp_path):
    (tmp_path / "new.csv").write_text("heat,sky\n,wet\n1e9,\n-1e9,snow\n,\n")
    result = flows.run(weather.design, data=tmp_path / "new.csv", level="rtl")
    expected = [0.2 / 0.8, 0.75 / 0.95, 0.25 / 1.05, 0.5]
    assert result.job.exact[:, 0] == pytest.approx(expected)
    assert result.posteriors[:, 0] == pytest.approx(expected, abs=0.02)


def test_result_converts_to_frame_and_plot(weather):
    assert weather.to_frame().groupby(["sensor", "state"]).likelihood.sum().tolist() == [1.0] * 4
    ax = weather.plot(Figure().add_subplot(), sensor="Heat")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["< 21", "≥ 21"]


def test_held_out_accuracy_approaches_bayes_rate(tmp_path):
    generator, means = np.random.default_rng(1), np.array([[0, 0], [2, 0], [0, 2]])
    for name in ("train.csv", "test.csv"):
        states = np.sort(generator.integers(3, size=3000))  # logs often come sorted by state
        readings = generator.normal(means[states])
        frame = pd.DataFrame(readings, columns=["a", "b"]).assign(state=states * 1.0)
        frame.to_csv(tmp_path / name)
    best = norm.logpdf(readings[:, np.newaxis], means).sum(axis=2).argmax(axis=1)
    design = flows.fit(tmp_path / "train.csv", label="state").design
    assert flows.run(design, data=tmp_path / "test.csv").accuracy > (best == states).mean() - 0.02


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (WEATHER, ["--label", "paly"], "no column 'paly'; did you mean 'play'?"),
        (WEATHER, ["--label", "play", "--features", "play"], "cannot be a feature too"),
        (WEATHER, ["--label", "play", "--bins", "1"], "bins must be from 2 to 256"),
        ("a,s\n1,x\n2,x\n", ["--label", "s"], "'s' has 1"),
        ("a,s\n1,x\n2,y\n3o,y\n", ["--label", "s"], "line 4, column 'a': '3o' is not a number"),
        ("a,s\n1,x\n1,y\n", ["--label", "s"], "'a' never changes"),
    ],
)
def test_invalid_input_raises_error_without_writing_output(cli, tmp_path, text, options, message):
    (tmp_path / "log.csv").write_text(text)
    cli_result = cli("fit", tmp_path / "log.csv", *options, "-o", tmp_path / "out.toml")
    assert (cli_result.code, message in cli_result.err) == (2, True), cli_result.err
    assert not (tmp_path / "out.toml").exists()


def test_output_never_overwrites_training_data(weather, tmp_path):
    with pytest.raises(InputError, match="is an input"):
        flows.fit(tmp_path / "log.csv", label="play", output=tmp_path / "log.csv")


@pytest.mark.needs("ghdl")
def test_special_characters_in_names_are_escaped_in_vhdl(cli, tmp_path):
    states, sensor = ['a"\nend entity; --', "=1+1", "é\\ $x$"], "signal; -- \n x"
    with (tmp_path / "log.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([(sensor, "s"), *((n % 3, states[n % 3]) for n in range(30))])
    cli_result = cli(
        "fit", tmp_path / "log.csv", "--label", "s", "-o", tmp_path / "d.toml", "--json"
    )
    assert sorted(cli_result.json["states"]) == sorted(states)
    assert flows.run(tmp_path / "d.toml", data=tmp_path / "log.csv").predictions[:3] == states
    assert "PASS" in run_testbench(tmp_path / "d.toml", tmp_path / "log.csv", tmp_path)


def run_testbench(design, readings, output_directory):
    export = flows.hdl(design, data=readings, output=output_directory)
    subprocess.run(["ghdl", "-a", *export.files], cwd=output_directory, check=True)
    return subprocess.check_output(
        ["ghdl", "--elab-run", export.testbench], cwd=output_directory, text=True
    )


@pytest.mark.needs("ghdl")
def test_occupancy_is_classified_from_unmodified_files(data, tmp_path):
    design = flows.fit(data / "occupancy/datatraining.txt", label="Occupancy").design
    for name in ("datatest2.txt", "datatest.txt"):
        result = flows.run(design, data=data / "occupancy" / name)
        truth = pd.read_csv(data / "occupancy" / name).Occupancy.to_numpy()
        assert result.accuracy == (result.winners == truth).mean() >= 0.96
        assert abs(result.accuracy - (result.job.exact.argmax(axis=1) == truth).mean()) <= 0.005
    assert "PASS" in run_testbench(design, data / "occupancy/datatest.txt", tmp_path)


def test_accuracy_is_independent_of_row_order(tmp_path):
    generator = np.random.default_rng(0)
    states = generator.integers(3, size=600)
    frame = pd.DataFrame({"x": generator.normal(3 * states), "y": states})
    frame.sort_values("x").to_csv(tmp_path / "log.csv", index=False)
    assert flows.fit(tmp_path / "log.csv", label="y").training_accuracy > 0.88  # at best, 0.91


def fit_text(tmp_path, text):
    (tmp_path / "log.csv").write_text(text, encoding="utf-8")
    return flows.fit(tmp_path / "log.csv", label="label", output=tmp_path / "design.toml")


def test_design_names_no_preset(weather):
    assert "machine" not in tomllib.loads(weather.design.path.read_text())


def test_similar_labels_stay_distinct_in_fit_and_run(tmp_path):
    labels = ["NO", "No", "Na", "2.1", "2.10", "07", "7", "CoS", "COS", "a", "A"] * 10
    rows = "".join(f"{index % 11},{label}\n" for index, label in enumerate(labels))
    result = fit_text(tmp_path, f"level,label\n{rows}")
    assert sorted(result.model.states) == sorted(labels[:11])
    assert flows.run(result.design, data=tmp_path / "log.csv").predictions == labels


def test_merged_and_missing_labels_are_reported(tmp_path, caplog):
    result = fit_text(tmp_path, "x,label\n1,walk\n2,Walk\n3,1\n4,1.0\n5,NA\n")
    assert (result.model.states, result.unlabelled) == (("1", "walk"), 1)
    assert "'Walk' as 'walk', '1.0' as '1'" in caplog.text
    assert "'NA' is read as a missing label" in caplog.text


def test_each_column_is_used_or_reported(tmp_path):
    rows = [
        f"{n},{n * 37 % 101},S{n},2024-03-0{n % 2 + 1},{'CD'[n % 2]}3,{20 + n % 2 * 40}%,{n % 2}"
        for n in range(12)
    ]
    result = fit_text(tmp_path, "\n".join([",PatientId,code,day,bay,load,label", *rows]))
    bay, load = result.model.sensors
    assert (bay.values, load.edges) == (("C3", "D3"), pytest.approx((0.4,)))
    assert list(result.skipped) == ["column 1", "PatientId", "code", "day"]


def test_duplicate_headings_are_rejected(tmp_path):
    with pytest.raises(InputError, match="has 2 columns named 'x'"):
        fit_text(tmp_path, "x,x,label\n1,2,a\n3,4,b\n")
