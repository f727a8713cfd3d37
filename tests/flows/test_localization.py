"""`localize` by phase differences, on simulated and real recordings."""

import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from bitbayes import flows
from bitbayes.applications.ipd import localizer
from bitbayes.inputs.audio import recordings
from bitbayes.inputs.audio.source_signals import synthesize_speech
from bitbayes.inputs.scenes import Room
from bitbayes.inputs.tables.microphone_positions import read_microphones

RATE = 16_000
SMALL_SQUARE = 0.023 * np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0.0)])
LINE = np.outer(np.arange(32) - 15.5, (0.03, 0, 0))
WALL_PAIRS = np.array([(0, 1.975, 0), (0, 2.025, 0), (1.975, 0, 0), (2.025, 0, 0.0)])
CORNERS, ROOM = np.array([(0, 0, 0), (3, 0, 0), (3, 3, 0), (0, 3, 0.0)]), (0, 0, 3, 3)


def to_position(azimuth_deg, elevation_deg=0.0, distance_m=20):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    return distance_m * np.array(
        [
            np.cos(azimuth) * np.cos(elevation),
            np.sin(azimuth) * np.cos(elevation),
            np.sin(elevation),
        ]
    )


def simulate_recording(microphones, *positions, duration_s=0.7, signals=None):
    """Return (samples, rate) at `microphones` for talkers at `positions` in free field.

    The recording lasts `duration_s`, and the SNR is 30 dB. `signals` replaces the default source
    signals.
    """
    generator = np.random.default_rng(1)
    if signals is None:
        signals = [synthesize_speech(round(duration_s * RATE), RATE, generator) for _ in positions]
    room = Room(np.zeros(3), np.zeros(3))
    scene = room.record(np.array(signals), np.array(positions, float), microphones, RATE, snr_db=30)
    return scene.samples / abs(scene.samples).max(), RATE


def generate_diffuse_noise(microphones, sample_count=RATE):
    """Return `sample_count` samples of diffuse noise at `microphones`, with an RMS of 1.

    The noise is the sum of uncorrelated plane waves from 200 directions.
    """
    generator = np.random.default_rng(0)
    directions = generator.normal(size=(200, 3))
    delays_s = directions @ microphones.T / np.linalg.norm(directions, axis=1)[:, None] / 340
    frequencies_hz = np.fft.rfftfreq(sample_count, 1 / RATE)[:, np.newaxis]
    spectra = sum(
        np.fft.rfft(generator.normal(size=sample_count))[:, None]
        * np.exp(2j * np.pi * frequencies_hz * delays)
        for delays in delays_s
    )
    return np.fft.irfft(spectra, sample_count, axis=0) / np.sqrt(len(directions))


def get_azimuths(result):
    return sorted(result.sources[:, 0])


def compute_angle_error(actual, expected):
    return abs((actual - expected + 180) % 360 - 180)


@pytest.fixture
def arguments(tmp_path):
    """Write a recording of a talker at 37° to `tmp_path`, and return the command's arguments."""
    soundfile.write(tmp_path / "talk.wav", *simulate_recording(SMALL_SQUARE, to_position(37)))
    np.savetxt(tmp_path / "mics.csv", SMALL_SQUARE, delimiter=",")
    return "localize", tmp_path / "talk.wav", "--mics", tmp_path / "mics.csv"


@pytest.mark.parametrize("name", ["talker_50cm.wav", "talker_150cm.wav", "talker_250cm.wav"])
@pytest.mark.parametrize(("rotation_deg", "order"), [(0, [0, 1, 2, 3]), (181.5, [2, 0, 3, 1])])
def test_real_talker_azimuth_is_invariant_to_rotation_and_channel_order(
    data, name, rotation_deg, order
):
    samples, rate = soundfile.read(data / "respeaker" / name)
    plane = (
        read_microphones(data / "respeaker/mics.csv")[:, :2] @ [1, 1j] * 1j ** (rotation_deg / 90)
    )
    mics = np.column_stack([plane.real, plane.imag])
    (azimuth,) = get_azimuths(flows.localize((samples[:, order], rate), mics[order]))
    assert compute_angle_error(azimuth, 180 + rotation_deg) < 5


@pytest.mark.parametrize("preset", ["tuned", "log", "thesis", "standard"])
def test_every_preset_interpolates_azimuth_between_lines(preset):
    result = flows.localize(
        simulate_recording(SMALL_SQUARE, to_position(212.4)),
        SMALL_SQUARE,
        {"machine.preset": preset},
    )
    assert get_azimuths(result) == pytest.approx([212.4], abs=1.5)
    assert (result.design.machine.preset, result.stalled) == (preset, 0)
    assert (result.map.max(), result.map.argmax() * 5) == pytest.approx((1, 212.4), abs=5)


def test_elevation_does_not_bias_azimuth_of_planar_array():
    assert get_azimuths(
        flows.localize(simulate_recording(SMALL_SQUARE, to_position(70, 55)), SMALL_SQUARE)
    ) == pytest.approx([70], abs=2)


@pytest.mark.parametrize(("rate", "gain"), [(8000, 1e-6), (44_100, 32_768), (96_000, 1)])
def test_azimuth_is_invariant_to_level_rate_and_offset(rate, gain):
    samples, _ = simulate_recording(SMALL_SQUARE, to_position(100))
    changed = gain * (resample_poly(samples, rate, RATE) + 0.3)
    assert get_azimuths(flows.localize((changed, rate), SMALL_SQUARE)) == pytest.approx(
        [100], abs=1
    )


@pytest.mark.parametrize("truth", [[40, 220], [15, 130, 260]])
def test_multiple_talkers_are_resolved(truth):
    recording = simulate_recording(SMALL_SQUARE, *map(to_position, truth), duration_s=1.5)
    result = flows.localize(recording, SMALL_SQUARE, sources=len(truth))
    assert get_azimuths(result) == pytest.approx(truth, abs=3)
    assert (
        min(
            compute_angle_error(
                flows.localize(recording, SMALL_SQUARE).sources[0, 0], np.array(truth)
            )
        )
        < 10
    )


def test_single_talker_is_not_split_to_fill_source_count():
    assert (
        len(
            flows.localize(
                simulate_recording(SMALL_SQUARE, to_position(40)), SMALL_SQUARE, sources=3
            ).sources
        )
        == 1
    )


@pytest.mark.parametrize(
    ("mics", "area", "position"),
    [
        (WALL_PAIRS, (0, 0, 4, 4), (2.9, 1.3)),
        (WALL_PAIRS, (0, 0, 4, 4), (0.7, 0.6)),
        (LINE, (-1.5, 0.2, 1.5, 2.2), (-0.52, 1.1)),
    ],
)
def test_source_is_located_and_map_is_indexed_by_x_then_y(mics, area, position):
    result = flows.localize(simulate_recording(mics, (*position, 0)), mics, area=area)
    assert (result.method, result.mirrors) == ("ipd", None)
    assert result.sources[0] == pytest.approx(position, abs=0.08)
    cell = np.add(np.unravel_index(result.map.argmax(), result.map.shape), 0.5) / result.map.shape
    assert area[:2] + cell * np.subtract(area[2:], area[:2]) == pytest.approx(position, abs=0.15)


def test_small_array_with_area_warns_of_unresolved_range():
    result = flows.localize(
        simulate_recording(SMALL_SQUARE, (1.2, 1.6, 0)), SMALL_SQUARE, area=(-3, -3, 3, 3)
    )
    assert np.degrees(np.arctan2(*result.sources[0, ::-1])) == pytest.approx(53, abs=4)
    assert "too small to resolve range" in result.warnings[0]


def test_auto_selects_sign_for_widely_spaced_microphones():
    result = flows.localize(
        simulate_recording(CORNERS, (1.1, 1.9, 0)), CORNERS, area=ROOM, sources=1
    )
    assert (result.method, *result.sources[0]) == pytest.approx(("sign", 1.1, 1.9), abs=0.15)


def test_linear_array_reports_mirror_azimuth():
    result = flows.localize(simulate_recording(LINE[:8], to_position(300)), LINE[:8])
    assert result.rows == [pytest.approx({"azimuth_deg": 60, "mirror_azimuth_deg": 300}, abs=1)]
    assert "mirror image" in result.warnings[0]


def test_published_geometries_locate_source(data):
    for path in sorted((data / "geometry").glob("*.xml")):
        recording = simulate_recording(read_microphones(path), to_position(123, 20), duration_s=0.3)
        assert get_azimuths(flows.localize(recording, path)) == pytest.approx([123], abs=2), path


def test_source_at_end_of_long_recording_is_located():
    word, _ = simulate_recording(SMALL_SQUARE, to_position(250), duration_s=0.4)
    samples = np.vstack([0.003 * np.random.default_rng(0).normal(size=(8 * RATE, 4)), word])
    assert get_azimuths(flows.localize((samples, RATE), SMALL_SQUARE)) == pytest.approx(
        [250], abs=2
    )


def test_source_above_speech_band_is_located():
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=8000))
    spectrum[: len(spectrum) * 5 // 8] = 0
    recording = simulate_recording(
        SMALL_SQUARE, to_position(310), signals=[np.fft.irfft(spectrum) * np.hanning(8000)]
    )
    assert get_azimuths(flows.localize(recording, SMALL_SQUARE)) == pytest.approx([310], abs=2)


def test_memory_is_independent_of_recording_length(monkeypatch):
    monkeypatch.setattr(recordings, "BLOCK_VALUES", 1 << 16)
    monkeypatch.setattr(localizer, "FRAMES_PER_BLOCK", 64)
    samples, _ = simulate_recording(SMALL_SQUARE, to_position(10))
    peaks = []
    for repeat_count in (1, 2, 8):  # the first loads the kernels
        recording = (np.tile(samples, (repeat_count, 1)), RATE)
        tracemalloc.start()
        flows.localize(recording, SMALL_SQUARE)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_front_end_removes_fourier_transform_from_host_steps():
    result = flows.localize(
        simulate_recording(SMALL_SQUARE, to_position(145)), SMALL_SQUARE, {"model.front_end": True}
    )
    assert get_azimuths(result) == pytest.approx([145], abs=2)
    assert not any("Fourier" in step for step in result.host_steps)


@pytest.mark.parametrize("kind", ["silence", "offset", "noise", "hum", "one channel copied"])
def test_no_source_exits_with_status_1(cli, arguments, kind):
    noise = 0.01 * np.random.default_rng(0).normal(size=(RATE, 4))
    samples = {
        "silence": 0 * noise,
        "offset": 0 * noise + 0.2,
        "noise": noise,
        "hum": noise + 0.5 * np.sin(np.arange(RATE) * 0.1)[:, np.newaxis],
        "one channel copied": noise[:, [0, 0, 0, 0]],
    }[kind]
    soundfile.write(arguments[1], samples, RATE)
    assert cli(*arguments, "--json").json["sources"] == []
    cli_result = cli(*arguments)
    assert (cli_result.code, cli_result.out.splitlines()[0]) == (1, "no source found")


@pytest.mark.parametrize(
    ("mics", "area"),
    [
        (LINE[:2], None),
        (LINE[:8], None),
        (WALL_PAIRS, (0, 0, 4, 4)),
        (SMALL_SQUARE, None),
        (CORNERS, ROOM),
    ],
)
def test_diffuse_noise_yields_no_source(mics, area):
    assert not len(flows.localize((generate_diffuse_noise(mics), RATE), mics, area=area).sources)


@pytest.mark.parametrize("signal_kind", ["speech", "noise", "tone"])
def test_broadside_source_is_detected_in_diffuse_noise(signal_kind):
    mics, generator = np.add(LINE[14:18], (3, 1, 1.2)), np.random.default_rng(2)
    signal = {
        "speech": synthesize_speech(2 * RATE, RATE, generator),
        "noise": generator.normal(size=2 * RATE),
        "tone": np.sin(0.3 * np.arange(2 * RATE)),
    }[signal_kind]
    room = Room(np.zeros(3), np.array([6, 5, 3]), rt60_s=0.4 * (signal_kind == "speech"))
    samples = room.record(signal[np.newaxis], np.array([[3, 3, 1.3]]), mics, RATE).samples
    samples += 0.2 * samples.std() * generate_diffuse_noise(mics, len(samples))
    assert get_azimuths(flows.localize((samples, RATE), mics)) == pytest.approx([90], abs=4)


def test_dead_channel_is_excluded_with_warning(cli, arguments):
    soundfile.write(arguments[1], soundfile.read(arguments[1])[0] * [1, 1, 0, 1], RATE)
    assert "Note: channel 2 is silent" in cli(*arguments).out
    assert cli(*arguments, "--json").json["sources"] == [pytest.approx({"azimuth_deg": 37}, abs=2)]


def test_saved_design_verifies_converts_and_reproduces_result(cli, arguments, tmp_path):
    design, plot_path = tmp_path / "puck.toml", tmp_path / "map.svg"
    options = ("--cells", 12, "--band", "1000,1500")
    first = cli(*arguments, *options, "--save-design", design, "--plot", plot_path, "--json").json
    assert {"sources", "map", "method", "stalled", "host_steps", "cycles", "energy_pj"} <= set(
        first
    )
    assert f"{first['sources'][0]['azimuth_deg']:.1f}°" in plot_path.read_text(encoding="utf-8")
    assert cli(*arguments, "--design", design, "--json").json == first
    ran = flows.localize(arguments[1], arguments[3], cells=12, band_hz=(1000, 1500)).design
    prepared, _ = flows.prepare(design, {"workload.count": 1})
    assert (prepared.model, prepared.machine) == (ran.model, ran.machine)
    overrides = ("--set", "workload.count=2")
    assert cli("verify", design, *overrides, "--levels", "tlm").code == 0
    assert cli("hdl", design, *overrides, "-o", tmp_path / "vhdl").code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "idp"], "--method: unknown kind 'idp'"),
        (["--area", "2,0,1,1"], "X0 < X1"),
        (["--area", "0,0,6400,6400"], "is it in millimetres"),
        (["--area", "0,0,1,1", "--height", "1e300"], "within 10,000,000 m"),
        (["--cells", "1"], "--cells must be from 2 to"),
        (["--area", "0,0,1,1", "--cells", "5000"], "limit of 65,536 lines"),
        (["--sources", "0"], "--sources must be from 1 to"),
        (["--band", "9000,12000"], "--band must begin below 7840 Hz"),
        (["--speed-of-sound", "0"], "is in m/s"),
        (["--to", "0.005"], "needs 0.016 s of sound"),
        (["--set", "model.azimuths=0"], "give the area with --area"),
        (["--design", "ipd", "--cells", "4"], "--design fixes"),
        (["--design", "boat"], "model.kind = 'boat'"),
        (["--design", "tdoa"], "cannot run a design of kind 'tdoa'"),
        (["--design", "ipd", "--method", "sign"], "--design fixes"),
        (["--method", "boat"], "cannot locate sound sources"),
        (["--plot", "map.bmp"], "cannot draw"),
    ],
)
def test_invalid_option_is_named_in_error(cli, arguments, options, message):
    cli_result = cli(*arguments, *options)
    assert (cli_result.code, cli_result.out) == (2, "")
    assert message in cli_result.err


def test_input_file_is_not_overwritten(cli, arguments):
    assert "is an input" in cli(*arguments, "--save-design", arguments[3]).err
