"""Outputs name a design's files by relative paths, and those paths resolve to the same files."""

import tomllib

import pytest

from bitbayes import flows
from bitbayes.design import load_design

DESIGN_TEXT = """
[model]
kind = "table"
states = ["/", "/var"]
sensors = [{ name = "disk", table = "tables/disk.csv" }]
"""


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    directory = tmp_path / "study"
    (directory / "tables").mkdir(parents=True)
    (directory / "tables/disk.csv").write_text("0.9,0.2\n0.1,0.8\n")
    (directory / "design.toml").write_text(DESIGN_TEXT)
    monkeypatch.chdir(tmp_path)
    return directory


def test_json_paths_are_relative_and_reloadable(cli, study_directory):
    output = cli("run", study_directory / "design.toml", "--json").json
    model = output["design"]["model"]
    assert model["sensors"][0]["table"] == "study/tables/disk.csv"
    assert model["states"] == ["/", "/var"]
    counters = [inference["counters"] for inference in output["inferences"]]
    assert flows.run(output["design"]).outcome.values.tolist() == counters


def test_reports_and_hdl_contain_no_absolute_path(study_directory, tmp_path):
    design_path, output_directory = study_directory / "design.toml", tmp_path / "output"
    flows.run(design_path, report=output_directory / "run.html")
    flows.hdl(design_path, output=output_directory)
    assert "tables/disk.csv" in (output_directory / "run.html").read_text()
    assert not [path for path in output_directory.iterdir() if str(tmp_path) in path.read_text()]


@pytest.mark.parametrize("name", ["speech", "~/voice.wav", "../voice.wav", "sounds/voice.wav"])
@pytest.mark.parametrize("directory_name", [".", "nested/saved", "link"])
def test_saved_design_resolves_to_same_file(name, directory_name, tmp_path):
    (tmp_path / "nested/saved").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "nested/saved")
    directory = tmp_path / directory_name
    text = load_design("ipd", {"workload.source": tmp_path / name}).to_toml(directory)
    (directory / "design.toml").write_text(text)
    assert not tomllib.loads(text)["workload"]["source"].startswith("/")
    [path] = load_design(directory / "design.toml").list_named_paths()
    assert path.resolve() == (tmp_path / name).resolve()
