import tomllib

import pytest

from bitbayes.design import list_builtin_designs, load_design, read_builtin_design
from bitbayes.support.errors import InputError, log_warning


@pytest.mark.parametrize("name", list_builtin_designs())
def test_builtin_design_round_trips(name, tmp_path):
    design = load_design(name)
    for text in (read_builtin_design(name), design.to_toml()):
        (tmp_path / "saved.toml").write_text(text, encoding="utf-8")
        assert load_design(tmp_path / "saved.toml") == design
    assert load_design(design.to_dict()) == design


def test_explicit_keys_override_preset_defaults():
    design = load_design("ipd", ["machine.preset=tuned", "machine.threshold=64"])
    assert (design.machine.rng, design.machine.clock_gating) == ("sobol", True)
    machine = load_design(design, {"machine.preset": "thesis"}).machine
    assert (machine.rng, machine.clock_gating, machine.threshold) == ("lfsr", False, 64)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("machine.treshold=8", "machine: unknown key 'treshold'; did you mean 'threshold'?"),
        ("machin.seed=1", "unknown section 'machin'; did you mean 'machine'?"),
        ("machine.preset=tesis", "unknown preset 'tesis'; did you mean 'thesis'?"),
        ("model.kind=bot", "unknown kind 'bot'; did you mean 'boat'?"),
        ("machine.threshold=100", "must be 2^k or 2^k - 1, such as 64 or 127, not 100"),
        ("model.cells=[0,8]", "model.cells[0]: should be greater than or equal to 1, not 0"),
        ("model.cells=[9000,9000]", "exceed the limit of 65,536 lines"),
        ("model.sigma=nan", "model.sigma: should be a finite number"),
        ("model.sigma=0,7", "model.sigma: should be a valid number"),
        ("workload.count=true", "workload.count: must be a number, not true"),
        ("model.sigma=1e-300", "model.sigma: must lie between"),
        ("model.speed_of_sound=0.34", "model.speed_of_sound: should be greater than"),
        ("model.area=[0,0,1e300,1]", "model.area[2]: should be less than"),
        ("model.pairs=[[0,4]]", "a pair must be two different microphones from 0 to 3"),
        ("model.cells=8,8", "model.cells: should be a list in [brackets], not '8,8'"),
        ("model.cells=[8,8,8]", "model.cells: should have at most 2 items, not [8, 8, 8]"),
        ("seed=1", "must have the form section.key"),
        ("machine.seed", "must have the form section.key=value"),
    ],
)
def test_invalid_setting_error_names_rule_and_value(setting, message):
    with pytest.raises(InputError) as exception:
        load_design("ipd", [setting])
    assert message in str(exception.value)


def test_windows_design_file_resolves_paths_from_its_directory(tmp_path, monkeypatch):
    directory = tmp_path / "étude 1"
    directory.mkdir()
    text = "[workload]\nsource = 'sons\\voix.wav'\n".replace("\n", "\r\n")
    (directory / "design.toml").write_bytes(text.encode("utf-8-sig"))
    monkeypatch.chdir(tmp_path)
    assert load_design("étude 1/design.toml").workload.source == str(
        directory / "sons" / "voix.wav"
    )
    overridden = load_design("étude 1/design.toml", ["workload.source=mine.wav"])
    assert overridden.workload.source == str(tmp_path / "mine.wav")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2", "has format 2, but this release reads 1"),
        ("\n", "is empty"),
        ('[workload]\nsource = "sons\\voix.wav"', "or use single quotes"),
        ('[workload]\nsource = "sons\\take.wav"', "or use single quotes"),
        ("[model\n", "is not valid TOML: .*line 1"),
        ("sigma = 1", "'sigma' must be inside a section"),
        ("[model]\nkind = 'table'", "model.states: is missing"),
    ],
)
def test_invalid_file_error_names_cause(text, message, tmp_path):
    (tmp_path / "design.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_design(tmp_path / "design.toml")


def test_key_ignored_by_preset_warns_once(caplog):
    log_warning.cache_clear()
    load_design(load_design("ipd").to_dict(), ["machine.preset=thesis", "machine.rng=sobol"])
    load_design(load_design("ipd", ["machine.threshold=64"]))
    assert caplog.messages == [
        "Note: machine.threshold has no effect on the log preset, only on thesis, standard"
    ]


def test_saved_design_omits_preset_defaults():
    assert "rng" not in tomllib.loads(load_design("ipd").to_toml())["machine"]
