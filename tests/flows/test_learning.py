"""`learn`: phases from calibration recordings correct the errors of the free-field model."""

import shutil

import numpy as np
import pytest
import soundfile

from bitbayes import flows
from bitbayes.inputs.scenes import Room
from bitbayes.support.errors import InputError

RATE = 16_000
PAIRS = np.array([(0, 0.975, 0), (0, 1.025, 0), (0.975, 0, 0), (1.025, 0, 0.0)])
CELLS = [(x, y) for x in (0.25, 0.75, 1.25, 1.75) for y in (0.25, 0.75, 1.25, 1.75)]


def simulate_inverted_microphone(position, seed=0):
    """Return a recording of noise from `seed` at `position`, with microphone 0 inverted."""
    noise = np.random.default_rng(seed).normal(size=(1, RATE // 2))
    room = Room(np.zeros(3), np.zeros(3))
    samples = room.record(noise, np.array([(*position, 0)]), PAIRS, RATE, snr_db=30).samples
    return 0.05 * samples * [-1, 1, 1, 1]


@pytest.fixture
def directory(tmp_path):
    rows = ["File;X;Y"]
    for number, (x, y) in enumerate(CELLS):
        soundfile.write(
            tmp_path / f"take {number}.wav", simulate_inverted_microphone((x, y), number), RATE
        )
        rows.append(f"take {number}.wav;{x};{y}")
    (tmp_path / "takes.csv").write_text("\n".join(rows))
    np.savetxt(tmp_path / "mics.csv", PAIRS, delimiter=",")
    return tmp_path


def run_learn(cli, directory, *options):
    inputs = (directory / "takes.csv", "--mics", directory / "mics.csv")
    return cli("learn", *inputs, "-o", directory / "learned/room.toml", *options)


def test_learned_design_corrects_free_field_error_after_directory_move(cli, directory):
    summary = run_learn(cli, directory, "--area", "0,0,2,2", "--json").json
    assert (summary["learned"], summary["places"]) == (16, 16)
    design = shutil.move(directory / "learned", directory / "moved") / "room.toml"

    recording = (simulate_inverted_microphone((1.25, 0.75), seed=99), RATE)
    learned = flows.localize(recording, PAIRS, design=design).sources
    free_field = flows.localize(recording, PAIRS, area=(0, 0, 2, 2)).sources
    assert learned[0] == pytest.approx((1.25, 0.75), abs=0.15)
    assert not len(free_field) or np.hypot(*(free_field[0] - (1.25, 0.75))) > 0.3
    with pytest.raises(InputError, match="the design has microphone 0 at"):
        flows.localize(recording, PAIRS[::-1], design=design)
    assert flows.verify(design, {"workload.count": 1}, levels=["tlm"]).agree


def test_phases_file_has_format_1_keys(cli, directory):
    run_learn(cli, directory, "--area", "0,0,2,2")
    with np.load(directory / "learned/room.phases.npz") as archive:
        assert set(archive) == {"format", "places", "offsets", "pairs", "hertz"}
        assert archive["places"][:, :2].tolist() == list(map(list, CELLS))
        assert archive["pairs"].shape[1:] == (2, 3)
        assert archive["offsets"].shape == (16, len(archive["hertz"]) * len(archive["pairs"]))


def test_phases_learned_for_other_bins_are_rejected(cli, directory):
    run_learn(cli, directory, "--area", "0,0,2,2")
    with pytest.raises(InputError, match="learned for other bins"):
        flows.run(directory / "learned/room.toml", {"model.bins": [3, 9]})


def test_invalid_phases_file_is_rejected(directory):
    with pytest.raises(InputError, match="not from `bitbayes learn`"):
        flows.run("ipd", {"model.learned": directory / "mics.csv"})


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "need --area"), (["--area", "0,0,1,1"], "[0.25, 1.25] is outside")],
)
def test_invalid_recordings_write_no_output(cli, directory, options, message):
    cli_result = run_learn(cli, directory, *options)
    assert (cli_result.code, message in cli_result.err) == (2, True)
    assert not (directory / "learned").exists()


def test_azimuth_takes_produce_azimuth_grid(data, tmp_path):
    directory = data / "respeaker"
    result = flows.learn(
        directory / "truth.csv", directory / "mics.csv", output=tmp_path / "puck.toml"
    )
    assert (result.takes, result.learned, result.design.model.azimuths) == (3, 1, 72)
    assert result.offset_rad < 0.5
