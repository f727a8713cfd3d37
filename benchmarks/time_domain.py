"""The accuracy of the time-domain localisers on two talkers, beside SRP-PHAT.

The scenes are held out from tuning.
"""

import tempfile
import tracemalloc
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyroomacoustics as pra
import soundfile
from common import check_at_least, check_at_most, report_table, run_benchmark, select_size
from localize_scenes import AREA, HEIGHT_M, match_sources
from pyroomacoustics.doa.doa import ModeVector
from scipy.signal import resample_poly
from time_domain_scenes import CORNERS, WALL_PAIRS, simulate_two_talkers

from bitbayes.algorithms.geometry import compute_cell_centres, compute_distances
from bitbayes.flows import localize

SCENE_COUNT, VOTING_SCENE_COUNT = 48, 120
TOLERANCE_M, MIN_SEPARATION_M, SAMPLE_RATE_HZ, WINDOW_SIZE, SOUND_SPEED = (
    0.3,
    0.7,
    16_000,
    2048,
    340.0,
)
RT60S = (0.0, 0.15, 0.3)
THESIS = ("machine.preset=thesis",)
METHODS = {"sign": CORNERS, "tdoa": CORNERS, "tdoa-pairs": WALL_PAIRS}


def locate_sources(samples, microphones, settings=(), rate=SAMPLE_RATE_HZ, **options):
    """Return the positions of the two sources that `localize` finds in `samples`.

    `microphones`, `settings` and the sample `rate` are passed to `localize`.
    """
    return localize((samples, rate), microphones, settings, area=AREA, sources=2, **options).sources


def compute_spectra(samples):
    """Return the STFT of `samples`, with shape (microphones, bins, frames)."""
    return pra.transform.stft.analysis(
        samples, WINDOW_SIZE, WINDOW_SIZE // 2, win=pra.hann(WINDOW_SIZE)
    ).T


def locate_with_pyroomacoustics(samples, microphones):
    """Locate two sources in `samples` from `microphones`, with pyroomacoustics's SRP-PHAT.

    The grid has 64 × 64 cells, and the band is 300 to 3500 Hz.
    """
    points, power = compute_cell_centres(AREA, (64, 64), HEIGHT_M), []
    srp = pra.doa.SRP(microphones.T, SAMPLE_RATE_HZ, WINDOW_SIZE, c=SOUND_SPEED)
    x, y, z = points.T
    srp.grid = SimpleNamespace(x=x, y=y, z=z, n_points=len(points), set_values=power.extend)
    srp.mode_vec = ModeVector(
        microphones.T, SAMPLE_RATE_HZ, WINDOW_SIZE, SOUND_SPEED, srp.grid, mode="near"
    )
    # Its near-field vectors hold delays where its far-field ones hold advances.
    spectra = compute_spectra(samples).conj()
    srp.freq_bins = np.arange(
        300 * WINDOW_SIZE // SAMPLE_RATE_HZ, 3500 * WINDOW_SIZE // SAMPLE_RATE_HZ
    )
    srp.num_freq, srp.num_snap = len(srp.freq_bins), spectra.shape[2]
    srp._process(spectra)  # `srp.locate_sources` would search for peaks on a circle
    first = points[np.argmax(power)]
    is_distant = np.linalg.norm(points - first, axis=1) > MIN_SEPARATION_M
    return [first[:2], points[np.where(is_distant, power, 0).argmax(), :2]]


def locate_with_fine_srp_phat(samples, microphones):
    """Locate two sources in `samples` from `microphones`, with full-band SRP-PHAT.

    The grid step is 4 cm. The first source is cancelled before the second is located.
    """
    points, spectra = compute_cell_centres(AREA, (160, 160), HEIGHT_M), compute_spectra(samples)
    first, second = np.transpose(list(combinations(range(len(microphones)), 2)))
    phases = spectra / np.abs(spectra)
    correlations = np.fft.irfft((phases[first].conj() * phases[second]).sum(axis=2))
    correlations = np.max([np.roll(correlations, step, axis=1) for step in (-1, 0, 1)], axis=0)
    delays = compute_distances(points, microphones).T * SAMPLE_RATE_HZ / SOUND_SPEED
    lags = np.rint(delays[second] - delays[first]).astype(int)
    power, positions = np.take_along_axis(correlations, lags, axis=1), []
    for _ in range(2):
        positions.append(points[best := power.sum(axis=0).argmax(), :2])
        power[np.abs(lags - lags[:, [best]]) <= 5] = 0
        power[:, np.linalg.norm(points - points[best], axis=1) < MIN_SEPARATION_M] = -np.inf
    return positions


def compute_errors(method, microphones, scenes):
    """Return the position error of `method` with `microphones`, for each source in `scenes`."""
    return np.ravel(
        [match_sources(method(samples, microphones), truth) for samples, truth in scenes]
    )


def measure_voting():
    """Report the accuracy of `multi` on the `thesis` core, with talkers on cell centres."""

    def locate_by_voting(samples, microphones):
        return locate_sources(
            samples, microphones, (*THESIS, "model.frames=50"), 8000, method="tdoa"
        )

    rows = []
    for name, microphones, minimum in (("wall pairs", WALL_PAIRS, 70), ("corners", CORNERS, 90)):
        options = {"on_centres": True, "rate": 8000, "seconds": 0.7}
        scenes = [
            simulate_two_talkers(microphones, seed, **options)
            for seed in range(select_size(VOTING_SCENE_COUNT, 1))
        ]
        errors_m = compute_errors(locate_by_voting, microphones, scenes)
        share, median, is_found = (
            100 * np.mean(errors_m < TOLERANCE_M),
            np.median(errors_m),
            np.isfinite(errors_m),
        )
        mean = errors_m[is_found].mean()
        rows.append((name, f"{share:.1f}%", f"{median:.2f}", f"{mean:.2f}"))
        check_at_least(f"multi, {name}: % within 0.3 m", share, minimum)
        check_at_most(f"multi, {name}: median error, m", round(median, 6), 0)
    report_table(
        "time_domain:voting",
        ("Microphones", "Within 0.3 m", "Median error, m", "Mean error, m"),
        rows,
    )


def compare_methods():
    """Report the percentage of talkers located within `TOLERANCE_M`, by method and room."""
    methods = {
        "`localize`": locate_sources,
        "On the `thesis` core": lambda *scene: locate_sources(*scene, THESIS),
        "On 32 × 32 cells": lambda *scene: locate_sources(*scene, cells=32),
        "`--method tdoa`": lambda *scene: locate_sources(*scene, method="tdoa"),
        "pyroomacoustics SRP-PHAT": locate_with_pyroomacoustics,
        "Fine SRP-PHAT": locate_with_fine_srp_phat,
    }
    # At mid-height the floor and ceiling reflections coincide, and exceed the direct path.
    rooms = {f"RT60 {rt60_s:g} s": {"rt60_s": rt60_s} for rt60_s in RT60S}
    rooms["0.3 s, at 1.2 m"] = {"rt60_s": 0.3, "lift_m": 0.3}
    shares = {name: [] for name in methods}
    for room in rooms.values():
        scenes = [
            simulate_two_talkers(CORNERS, seed, **room)
            for seed in range(select_size(SCENE_COUNT, 1))
        ]
        for name, method in methods.items():
            shares[name].append(
                100 * np.mean(compute_errors(method, CORNERS, scenes) < TOLERANCE_M)
            )
    rows = [(name, *(f"{share:.0f}%" for share in row)) for name, row in shares.items()]
    report_table("time_domain:methods", ("Method", *rooms), rows)
    for rt60_s, share, minimum in zip(RT60S, shares["`localize`"], (95, 90, 80), strict=False):
        check_at_least(f"localize, RT60 {rt60_s} s: % within 0.3 m", share, minimum)


def check_invariance():
    """Check that no change of level or sample rate moves a source by over `TOLERANCE_M`."""
    changes = {
        "-60 dB": lambda samples: (samples / 1000, SAMPLE_RATE_HZ),
        "+40 dB": lambda samples: (samples * 100, SAMPLE_RATE_HZ),
        "8 kHz": lambda samples: (resample_poly(samples, 1, 2), 8000),
        "44.1 kHz": lambda samples: (resample_poly(samples, 441, 160), 44_100),
        "96 kHz": lambda samples: (resample_poly(samples, 6, 1), 96_000),
    }
    for method, microphones in METHODS.items():
        shifts_m = {name: [] for name in changes}
        for seed in range(select_size(8, 1)):
            samples, _ = simulate_two_talkers(microphones, seed, on_centres=True)
            expected = locate_sources(samples, microphones, method=method)
            for name, change in changes.items():
                changed, rate = change(samples)
                shifts_m[name] += match_sources(
                    locate_sources(changed, microphones, (), rate, method=method), expected
                )
        moved_counts = [
            int((np.array(errors_m) > TOLERANCE_M).sum()) for errors_m in shifts_m.values()
        ]

        check_at_most(f"{method}: sources moved by level or rate", sum(moved_counts), 0)


def measure_memory():
    """Report each method's peak allocated memory at two durations."""
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for method, microphones in METHODS.items():
            samples, peaks_mb = simulate_two_talkers(microphones, 0, on_centres=True)[0], []
            locate_sources(
                samples, microphones, method=method
            )  # loads the kernels before measuring
            for repeat_count in select_size((10, 40), (1, 2)):
                path = Path(directory, "long.wav")
                soundfile.write(
                    path,
                    np.tile(samples / np.abs(samples).max(), (repeat_count, 1)),
                    SAMPLE_RATE_HZ,
                )
                tracemalloc.start()
                localize(path, microphones, area=AREA, sources=2, method=method)
                peaks_mb.append(tracemalloc.get_traced_memory()[1] / 1e6)
                tracemalloc.stop()
            rows.append((method, *(f"{peak:.0f}" for peak in peaks_mb)))
            check_at_most(f"{method}: memory at 80 s over 20 s", peaks_mb[1] / peaks_mb[0], 1.1)
    report_table("time_domain:memory", ("Peak MB allocated", "20 s", "80 s"), rows)


if __name__ == "__main__":
    run_benchmark(compare_methods, measure_voting, check_invariance, measure_memory)
