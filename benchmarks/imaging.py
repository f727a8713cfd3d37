"""The accuracy of `image`: the sketching paper's study, data from its model, and a planar array.

The defaults were tuned on other seeds.
"""

import numpy as np
from common import (
    check_at_least,
    check_at_most,
    get_data_directory,
    list_speech_paths,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes.algorithms.imaging import (
    Grid,
    NearField,
    PooledDsm,
    Sketch,
    StackedDsm,
    Stft,
    Survey,
    draw_mixture,
)
from bitbayes.algorithms.imaging.evaluation import correlate_with_truth
from bitbayes.flows import image
from bitbayes.flows.imaging.study import BAND_HZ, image_paper_scene, imaging_study
from bitbayes.inputs.paper_scenes import AREA, HEIGHT_M, simulate_paper_scene
from bitbayes.inputs.scenes import Room
from bitbayes.inputs.tables.microphone_positions import read_microphones

SCENE_COUNT = 10
THIRD_OCTAVE_HZ = (4000 / 2 ** (1 / 6), 4000 * 2 ** (1 / 6))


def run_study(methods, **options):
    """Run `imaging_study` on `methods`, with the keyword arguments `options`.

    Return the table's header and rows, and the mean correlations by method and microphone count.
    """
    options |= select_size({}, {"duration_s": 1.0, "step": 0.5, "paper_bins": 2})
    study = imaging_study(
        select_size(SCENE_COUNT, 2), voices=list_speech_paths(), methods=methods, **options
    )
    summary = study.summarize().set_index(["method", "microphones"])
    entries = summary[["correlation", "correlation_std", "smoothed"]].apply(
        lambda row: "{:.3f}±{:.2f}, {:.3f}".format(*row), axis=1
    )
    header = ("Microphones", *map(str, entries[methods[0]].index))
    return header, [(f"`{method}`", *entries[method]) for method in methods], summary.correlation


def compare_methods():
    """Report each method's correlation with the ground truth, by microphone count."""
    header, rows, means = run_study(["dsm", "dsm-paper", "srp", "srp-phat", "clean", "relax"])
    report_table("imaging:methods", header, rows)
    check_at_least("dsm: correlation with 50 microphones", means["dsm", 50], 0.55)
    check_at_least("dsm: correlation with 10 microphones", means["dsm", 10], 0.28)
    check_at_least("dsm: minimum margin over srp", (means["dsm"] - means["srp"]).min(), 0)


def compare_published_form():
    """Check that `dsm` is at least as accurate as `dsm-paper` on every bin of the band."""
    header, rows, means = run_study(["dsm", "dsm-paper"], microphones=[50], paper_bins=None)
    report_table("imaging:all_bins", header, rows[1:])
    check_at_least("dsm: margin over dsm-paper", means["dsm", 50] - means["dsm-paper", 50], 0)


def measure_default_band():
    """Report the accuracy of `dsm` with neither `--band` nor `--sources`."""
    scores_by_size = {microphone_count: [] for microphone_count in select_size((10, 50), (10,))}
    for seed in range(select_size(SCENE_COUNT, 1)):
        scene = simulate_paper_scene(seed, list_speech_paths())
        for microphone_count, scores_by_scene in scores_by_size.items():
            result = image_paper_scene(scene, microphone_count, band_hz=None, sources=None)
            is_near = compute_source_distances(result, scene.positions) < 0.2
            counts = is_near.any(axis=0).sum(), (~is_near.any(axis=1)).sum()
            scores = correlate_with_truth(result.x, result.y, result.map, scene.positions)
            scores_by_scene.append((*scores, *counts, len(result.warnings)))
    header = (
        "Microphones",
        "Correlation",
        "Smoothed",
        "Talkers listed",
        "False sources",
        "Warnings",
    )
    rows = [
        (microphone_count, *np.mean(scores_by_scene, axis=0).round(3))
        for microphone_count, scores_by_scene in scores_by_size.items()
    ]
    report_table("imaging:default_band", header, rows)


def measure_convergence():
    """Report the relative error of the fitted scales on data drawn from the model."""
    generator = np.random.default_rng(7)
    grid = Grid.over((0, 0, 2, 2), 0.2, 1.0)
    field = NearField(grid.points, generator.uniform(0, 2, (16, 3)))
    stft = Stft.of_band(16_000, 64, BAND_HZ)
    scales = np.zeros(field.shape[0])
    scales[generator.choice(len(scales), 5, replace=False)] = generator.uniform(0.3, 1, 5)
    frame_counts, rows = select_size((100, 1000, 10_000, 100_000), (100,)), []
    for alpha in (0.8, 1.0, 1.5, 2.0):
        forms = {"dsm": PooledDsm, "dsm-paper": StackedDsm}
        errors = {name: [] for name in forms}
        for frame_count in frame_counts:
            spectra = draw_mixture(field, stft.frequencies, scales, alpha, frame_count, generator)
            sketch = Sketch(field, stft, np.median(np.linalg.norm(spectra, axis=2)), alpha)
            sketch.add_spectra(spectra)
            for name, form in forms.items():
                dsm = form(field, stft.frequencies, alpha)
                estimates = (
                    dsm.solve(sketch.exponents(), iterations=select_size(5000, 10))
                    / sketch.gains[0] ** alpha
                )
                errors[name].append(np.abs(estimates - scales).sum() / scales.sum())
        pairs = zip(*errors.values(), strict=True)
        rows.append((alpha, *(f"{pooled:.3f}, {stacked:.3f}" for pooled, stacked in pairs)))
        max_error = max(values[-1] for values in errors.values())
        check_at_most(f"alpha {alpha}: scale error at {frame_counts[-1]:,} frames", max_error, 0.03)
    report_table(
        "imaging:convergence",
        ("α", *(f"{frame_count:,} frames" for frame_count in frame_counts)),
        rows,
    )


def measure_invariance():
    """Check that level, sample format, leading silence and block size leave the map unchanged."""
    scene = simulate_paper_scene(0, list_speech_paths())
    samples = (scene.samples / np.abs(scene.samples).max())[: select_size(None, 8000)]

    def compute_map(changed_samples):
        return image((changed_samples, scene.rate), scene.microphones, AREA, height=HEIGHT_M).map

    field = NearField(Grid.over(AREA, 0.1, HEIGHT_M).points, scene.microphones)
    stft = Stft.of_band(scene.rate, 1024, BAND_HZ)
    magnitudes = Survey.of(stft.spectra([samples], len(scene.microphones))).magnitudes
    dsm = PooledDsm(field, stft.frequencies)

    def compute_streamed_map(block_size):
        sketch = Sketch(field, stft, magnitudes)
        for offset in range(0, len(samples), block_size):
            sketch.add(samples[offset : offset + block_size])
        scales = dsm.solve(sketch.exponents())
        return scales / scales.max()

    expected = compute_map(samples)
    changes = {
        "level of -60 dB": compute_map(samples / 1000) - expected,
        "int16 scale, rounded": compute_map(np.rint(samples * 32_767).astype(np.int16)) - expected,
        "3.21 s of leading silence": compute_map(np.pad(samples, [(51_360, 0), (0, 0)])) - expected,
        "blocks of 97 samples": compute_streamed_map(97) - compute_streamed_map(len(samples)),
    }
    for description, change in changes.items():
        check_at_most(f"change of the map: {description}", np.abs(change).max(), 0.01)


def measure_planar_array():
    """Report the source count and position error for three noise sources facing `array_56`."""
    scene_count = select_size(20, 1)
    microphones = read_microphones(get_data_directory() / "geometry" / "array_56.xml")
    generator, max_error_m, miscount = np.random.default_rng(1000), 0, 0
    for _ in range(scene_count):
        angles = generator.uniform(0, 2 * np.pi) + np.arange(3) * 2 * np.pi / 3
        offsets = np.c_[np.cos(angles), np.sin(angles)] * generator.uniform(0.08, 0.25, (3, 1))
        positions = np.c_[offsets, [0.68] * 3]
        gains = 10 ** (-np.array([[0], [generator.uniform(0, 6)], [6]]) / 20)
        noises = gains * generator.standard_normal((3, 51_200))
        scene = Room(np.zeros(3), np.ones(3)).record(
            noises, positions, microphones, 51_200, snr_db=20, generator=generator
        )
        recording, area = (scene.samples, scene.rate), (-0.4, -0.4, 0.4, 0.4)
        result = image(
            recording, microphones, area, step=0.02, height=0.68, band_hz=THIRD_OCTAVE_HZ
        )
        miscount += len(result.sources) != 3
        max_error_m = max(
            max_error_m, compute_source_distances(result, positions).min(axis=0).max()
        )
    row = (scene_count, miscount, round(1e3 * max_error_m))
    report_table(
        "imaging:planar_array", ("Scenes", "Wrong source counts", "Worst error, mm"), [row], left=0
    )
    check_at_most("array_56: scenes with a wrong source count", miscount, 0)
    check_at_most("array_56: worst error (m)", max_error_m, 0.04)


def compute_source_distances(result, positions):
    """Return the distances from `result.sources` (rows) to the true `positions` (columns)."""
    reported_positions = np.reshape([(source.x, source.y) for source in result.sources], (-1, 1, 2))
    return np.linalg.norm(reported_positions - positions[:, :2], axis=2)


if __name__ == "__main__":
    run_benchmark(
        compare_methods,
        compare_published_form,
        measure_default_band,
        measure_convergence,
        measure_invariance,
        measure_planar_array,
    )
