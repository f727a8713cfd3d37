"""`separate`, on simulated recordings whose sources are known."""

import numpy as np
import pytest
import soundfile

from bitbayes import flows
from bitbayes.algorithms.geometry import compute_distances
from bitbayes.algorithms.mixing import si_sdr
from bitbayes.support.errors import InputError

TALKERS = np.array([[2.1, 4.7], [5.0, 2.2]])
POSITION_OPTIONS = ("--at", "2.1,4.7", "--at", "5,2.2")


def make_settings(**changes):
    overrides = {key.replace("__", "."): value for key, value in changes.items()}
    return {"model.sources": TALKERS.tolist(), "workload.duration_s": 1.5, **overrides}


def simulate_scene(**changes):
    return flows.scene("separation", make_settings(**changes)).scene


def separate_scene(scene, at=TALKERS, **options):
    return flows.separate((scene.samples, scene.rate), scene.microphones, at=at, **options)


def compute_min_si_sdr(signals, scene):
    """Return the minimum SI-SDR of `signals` against the sources of `scene`.

    The last 50 ms are excluded, because they are not in the recording.
    """
    end = -scene.rate // 20
    return si_sdr(np.asarray(signals)[:, :end], scene.signals[:, :end]).min()


@pytest.fixture(scope="module")
def scene_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("la scène")
    flows.scene("separation", make_settings(), output=directory)
    return directory


@pytest.fixture
def run_command(cli, scene_directory, tmp_path):
    def run_separate(*arguments, directory=scene_directory):
        inputs = (directory / "recording.wav", "--mics", directory / "mics.csv")
        return cli("separate", *inputs, "-o", tmp_path / "out", *arguments)

    return run_separate


def test_output_files_follow_order_of_at_options(run_command):
    cli_result = run_command(*POSITION_OPTIONS[2:], *POSITION_OPTIONS[:2], "--json")
    sources = cli_result.json["sources"][::-1]
    sounds = [soundfile.read(source["file"]) for source in sources]
    assert (cli_result.code, cli_result.json["fit"], sounds[0][1]) == (0, "good", 8000)
    assert sources[0]["file"].endswith("source_2.wav")
    assert [[source["x"], source["y"]] for source in sources] == pytest.approx(TALKERS, abs=0.005)
    assert compute_min_si_sdr([samples for samples, _ in sounds], simulate_scene()) > 24


def test_sources_option_locates_sources_before_separation(run_command):
    document = run_command("--sources", 2, "--area", "0,0,6.4,6.4", "--json").json
    positions = sorted([source["x"], source["y"]] for source in document["sources"])
    assert positions == pytest.approx(TALKERS, abs=0.01)
    assert document["cycles"] > run_command(*POSITION_OPTIONS, "--json").json["cycles"]


@pytest.mark.parametrize(
    "changes",
    [
        {"model__sample_rate_hz": 44_100, "workload__duration_s": 0.7},
        {"workload__source": "noise", "workload__duration_s": 0.5},
        {"workload__whole_samples": True},
        {"model__sources": [[1, 1], [5, 2], [3, 5.5]]},
        {"model__sources": [[3, 1]]},
        {"model__microphones": [[x, y, 0.5] for x in (0, 2, 4, 6) for y in (0, 3, 6)]},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_separation_handles_varied_scenes(changes):
    scene = simulate_scene(**changes)
    assert compute_min_si_sdr(separate_scene(scene, scene.positions[:, :2]).signals, scene) > 22


def test_position_errors_are_corrected_only_with_refine():
    scene, initial_positions = simulate_scene(), TALKERS + np.array([[0.1, 0], [-0.15, 0.2]])
    assert compute_min_si_sdr(separate_scene(scene, initial_positions).signals, scene) > 24
    assert separate_scene(scene, initial_positions, refine=False).fit == "bad"


def test_samples_arriving_after_recording_end_are_zero():
    scene = simulate_scene(workload__source="noise", workload__duration_s=0.3)
    signals = separate_scene(scene).signals
    nearest_m = compute_distances(scene.positions, scene.microphones).min(axis=1)
    silent = [len(signal) - len(np.trim_zeros(signal, "b")) for signal in signals]
    assert silent == pytest.approx(nearest_m / 340 * scene.rate, abs=1.5)


def test_compact_array_preserves_correct_positions():
    compact_array = 3 + 0.023 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    scene = simulate_scene(model__microphones=compact_array.tolist(), workload__duration_s=0.5)
    result = separate_scene(scene, settings={"workload.sweeps": 1})
    assert result.positions[:, :2] == pytest.approx(TALKERS, abs=1e-3)


def test_separation_tolerates_level_offset_and_gain_mismatch():
    scene = simulate_scene()
    samples = 3e4 * scene.samples * [1, 0.8, 1.25, 0.9] + 500
    result = flows.separate((samples, scene.rate), scene.microphones, at=TALKERS)
    assert compute_min_si_sdr(result.signals, scene) > 24


def test_thesis_preset_can_be_selected():
    scene = simulate_scene(workload__duration_s=0.3, workload__whole_samples=True)
    result = separate_scene(scene, settings=["machine.preset=thesis", "workload.sweeps=2"])
    assert (result.design.model.sample_bits, result.sweeps) == (8, 2)
    assert result.cycles > 258 * result.draws


def test_reverberant_recording_is_rejected_unless_forced(run_command, tmp_path):
    flows.scene("separation", make_settings(workload__rt60_s=0.15), output=tmp_path)
    cli_result = run_command(*POSITION_OPTIONS, directory=tmp_path)
    assert (cli_result.code, (tmp_path / "out").exists()) == (1, False)
    assert "reverberation" in cli_result.out
    assert run_command(*POSITION_OPTIONS, "--force", directory=tmp_path).code == 0
    assert (tmp_path / "out" / "source_2.wav").exists()


def test_unspecified_source_gives_bad_fit():
    result = separate_scene(simulate_scene(), TALKERS[:1])
    assert (result.fit, result.signals) == ("bad", None)


def test_fit_is_unknown_with_equal_microphone_and_source_counts():
    scene = simulate_scene(model__microphones=[[0, 3.2], [3.2, 0]])
    result = separate_scene(scene)
    assert (result.fit, result.residual_db) == ("unknown", None)
    assert "cannot determine" in result.warnings[0]
    assert compute_min_si_sdr(result.signals, scene) > 22


def test_similar_paths_cause_warning():
    close_positions = [[2, 3], [2.02, 3]]
    result = separate_scene(
        simulate_scene(model__sources=close_positions, workload__duration_s=0.3),
        close_positions,
        settings={"workload.sweeps": 4},
    )
    assert "too similar" in result.warnings[0]


def test_silent_recording_is_not_separated():
    result = flows.separate((np.zeros((8000, 3)), 8000), np.eye(3), at=[(1, 2)])
    assert (result.separated, result.causes) == (False, ("the recording is silent",))


def test_saved_design_matches_simulated_design(tmp_path):
    design = separate_scene(simulate_scene(), save_design=tmp_path / "mine.toml").design
    saved, job = flows.prepare(tmp_path / "mine.toml", {"workload.sweeps": 1})
    assert (saved.model, saved.machine) == (design.model, design.machine)
    assert job.blueprint.source.delays.tolist() == [list(row) for row in design.model.delays]


def test_output_cannot_overwrite_recording(tmp_path):
    scene = simulate_scene(workload__duration_s=0.2)
    soundfile.write(path := tmp_path / "source_1.wav", scene.samples, scene.rate)
    with pytest.raises(InputError, match="is an input"):
        flows.separate(path, scene.microphones, at=TALKERS, output=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "give either --at"),
        (("--sources", 2), "give either --at"),
        (("--at", "1"), "X,Y or X,Y,Z"),
        (("--at", "1,1", "1,1"), "sources 1 and 2 are less than 0.01 m apart"),
        (("--at", "2100,4700"), "are the positions in metres"),
        (("--at", "1,1", "2,2", "3,3", "--exclude", "0,1"), "3 sources need at least as many"),
        ((*POSITION_OPTIONS, "--to", 0.01), "at least 0.05 s"),
        ((*POSITION_OPTIONS, "--set", "model.block=64"), "model.block comes from the recording"),
        ((*POSITION_OPTIONS, "--set", "machine.gat=scan"), "did you mean 'gate'"),
    ],
)
def test_invalid_input_error_names_cause_and_writes_nothing(
    run_command, tmp_path, arguments, message
):
    cli_result = run_command(*arguments)
    assert (cli_result.code, (tmp_path / "out").exists()) == (2, False)
    assert message in cli_result.err


def test_talker_after_long_pause_is_located():
    first, second = (simulate_scene(workload__positions=[talker]) for talker in TALKERS.tolist())
    pause = np.zeros((11 * first.rate, len(first.microphones)))
    recording = (np.vstack([first.samples, pause, second.samples / 2]), first.rate)
    result = flows.separate(
        recording, first.microphones, {"workload.sweeps": 1}, sources=2, area=(0, 0, 6.4, 6.4)
    )
    assert compute_distances(TALKERS, result.positions[:, :2]).min(axis=1).max() < 0.05


def test_silent_source_and_stale_file_cause_warnings(tmp_path):
    (tmp_path / "source_3.wav").touch()
    warnings = separate_scene(
        simulate_scene(workload__positions=TALKERS[:1].tolist()), output=tmp_path
    ).warnings
    assert "source 2 is over 25 dB below the loudest" in warnings[0]
    assert warnings[1].endswith("source_3.wav is from another run")
