"""The accuracy of `localize` by phase differences, on real recordings and simulated rooms."""

import numpy as np
import pyroomacoustics as pra
import soundfile
from common import check_at_most, get_data_directory, report_table, run_benchmark, select_size
from localize_scenes import SAMPLE_RATE_HZ, load_arrays, match_sources, simulate_scene
from scipy.signal import resample_poly

from bitbayes import flows
from bitbayes.inputs.tables.microphone_positions import read_microphones

FILES = ("talker_50cm.wav", "talker_150cm.wav", "talker_250cm.wav")
TRUE_AZIMUTH_DEG, POSE_COUNT, SCENE_COUNT, FIRST_SEED = 180.0, 8, 24, 1000
ROOMS = [  # array, talkers, RT60
    ("circle of 4", 1, 0.3),
    ("circle of 4", 1, 0.6),
    ("circle of 4", 2, 0.3),
    ("circle of 4", 3, 0.3),
    ("square of 16", 2, 0.3),
    ("line of 32", 1, 0.15),
    ("line of 32", 2, 0.15),
    ("line of 32", 1, 0.3),
    ("wall pairs", 1, 0.0),
    ("wall pairs", 2, 0.0),
    ("wall pairs", 1, 0.15),
    ("wall pairs", 1, 0.3),
]


def compute_error_deg(result, truth):
    """Return the angle between the source in `result` and the azimuth `truth`."""
    return match_sources(result.sources, [np.array([truth])])[0]


def measure_real_recordings():
    """Report the azimuth error on the ReSpeaker recordings, with rotated and permuted arrays."""
    directory, generator = get_data_directory() / "respeaker", np.random.default_rng(0)
    microphones = read_microphones(directory / "mics.csv")
    rows, max_errors_deg, max_drift_deg = [], {"log": 0, "tuned": 0, "thesis": 0}, 0
    for name in select_size(FILES, FILES[:1]):
        samples, rate = soundfile.read(directory / name)
        row = [name]
        for preset in max_errors_deg:
            settings, errors = {"machine.preset": preset}, []
            for _ in range(select_size(POSE_COUNT, 1)):
                rotation_deg, order = generator.uniform(0, 360), generator.permutation(4)
                plane = microphones[:, :2] @ [1, 1j] * np.exp(1j * np.radians(rotation_deg))
                rotated = np.column_stack([plane.real, plane.imag])[order]
                result = flows.localize((samples[:, order], rate), rotated, settings)
                errors.append(compute_error_deg(result, TRUE_AZIMUTH_DEG + rotation_deg))
            max_errors_deg[preset] = max(max_errors_deg[preset], *errors)
            unrotated = flows.localize((samples, rate), microphones, settings)
            row.append(
                f"{unrotated.sources[0, 0]:.1f}°, {max(errors):.1f}°, {unrotated.cycles / 1e6:.1f}"
            )
            check_at_most(f"{name}, {preset}: stalls", unrotated.stalled, 0)
        rows.append(row)

        expected_deg = flows.localize((samples, rate), microphones).sources[0, 0]
        for new_rate, gain in ((8000, 1), (22_050, 1e-4), (44_100, 3e4), (96_000, 1)):
            resampled = (gain * resample_poly(samples, new_rate, rate), new_rate)
            max_drift_deg = max(
                max_drift_deg,
                compute_error_deg(flows.localize(resampled, microphones), expected_deg),
            )
    report_table(
        "localize:real_recordings", ("File", *(f"`{preset}`" for preset in max_errors_deg)), rows
    )
    for preset, error in max_errors_deg.items():
        check_at_most(f"ReSpeaker, any pose, {preset}: error (deg)", error, 10)
    check_at_most("change with level and rate, 8 to 96 kHz (deg)", max_drift_deg, 1)


def locate_with_pyroomacoustics(algorithm, samples, microphones, source_count):
    """Return the `source_count` azimuths that `algorithm` estimates from `samples`.

    `microphones` holds the array's positions. The band is that of `localize`, and the resolution is
    1°.
    """
    spectra = pra.transform.stft.analysis(samples, 512, 256, pra.hann(512)).transpose(2, 1, 0)
    plane = (microphones - microphones.mean(axis=0))[:, :2].T
    estimator = pra.doa.algorithms[algorithm](
        plane, SAMPLE_RATE_HZ, 512, c=340, num_src=source_count, n_grid=360
    )
    estimator.locate_sources(spectra, freq_range=[200, 3500])
    return np.degrees(estimator.azimuth_recon)[:, np.newaxis]


def measure_simulated_rooms():
    """Report the median error and the share within tolerance, beside pyroomacoustics."""
    rows, layouts = [], load_arrays()
    for name, source_count, rt60_s in select_size(ROOMS, ROOMS[:1]):
        microphones, area = layouts[name]
        errors = {"ipd": [], "SRP": [], "NormMUSIC": []}
        for seed in range(FIRST_SEED, FIRST_SEED + select_size(SCENE_COUNT, 1)):
            samples, truth = simulate_scene(microphones, area, source_count, rt60_s, seed)
            result = flows.localize(
                (samples, SAMPLE_RATE_HZ), microphones, area=area, sources=source_count
            )
            errors["ipd"] += match_sources(result.sources, truth)
            for algorithm in () if area else ("SRP", "NormMUSIC"):
                errors[algorithm] += match_sources(
                    locate_with_pyroomacoustics(algorithm, samples, microphones, source_count),
                    truth,
                )
        unit, tolerance = (" m", 0.3) if area else ("°", 10)
        figures = [
            f"{np.median(values):.2f}{unit}, {np.mean(np.less_equal(values, tolerance)):.0%}"
            if values
            else ""
            for values in errors.values()
        ]
        rows.append((name, source_count, rt60_s, *figures))
    header = ("Array", "Talkers", "RT60, s", "`localize`", "SRP-PHAT", "NormMUSIC")
    report_table("localize:simulated_rooms", header, rows)


def count_false_sources():
    """Check that incoherent noise yields no source."""
    generator, layouts = np.random.default_rng(FIRST_SEED), load_arrays().values()
    sources = [
        flows.localize(
            (generator.normal(size=(sample_count, len(microphones))), SAMPLE_RATE_HZ),
            microphones,
            area=area,
        ).sources
        for microphones, area in layouts
        for sample_count in select_size((1000, 4000, 16_000), (1000,))
        for _ in range(select_size(8, 1))
    ]
    check_at_most(
        f"sources in {len(sources)} recordings of incoherent noise", sum(map(len, sources)), 0
    )


if __name__ == "__main__":
    run_benchmark(measure_real_recordings, measure_simulated_rooms, count_false_sources)
