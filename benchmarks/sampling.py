"""The sampling machine: its draw gates, the large boat, separation, and the model fit test."""

from functools import cache
from itertools import islice, product

import numpy as np
import soundfile
from common import (
    check_at_least,
    check_at_most,
    get_data_directory,
    report_table,
    run_benchmark,
    select_size,
)
from scipy.signal import resample_poly

from bitbayes import flows, tlm
from bitbayes.algorithms.blueprints.sampler.machine import assemble_sampler
from bitbayes.algorithms.exact import compute_total_variation
from bitbayes.algorithms.geometry import to_xyz
from bitbayes.algorithms.markov import estimate_distribution
from bitbayes.algorithms.mixing import gibbs_sweeps, si_sdr
from bitbayes.algorithms.models.separation import whole_paths
from bitbayes.algorithms.reference.sampler.cores import select_next_active
from bitbayes.applications.boat.model import compute_ranges_and_bearings
from bitbayes.applications.boat_gibbs.job import simulate_readings
from bitbayes.applications.boat_gibbs.model import compute_exact_posterior
from bitbayes.applications.separation.job import build_mixture_unit
from bitbayes.design import load_design
from bitbayes.inputs.scenes import Room

SAMPLE_RATE_HZ, AREA = 8000, (0, 0, 6.4, 6.4)
MICROPHONES = to_xyz([(0, 0), (0, 6.4), (6.4, 0), (6.4, 6.4)])
TALKER_POSITIONS = to_xyz([(1.2, 4.4), (4.4, 1.2)])
TABLE_4_1 = "333 222 232 111 331 211 231"  # rows 001 to 111; columns: the last output, 1 to 3
SCENE_COUNT = 60


def measure_gate_error():
    """Check the thesis's table 4.1, and report each gate's TV from the exact posterior."""
    rows = [
        "".join(str(select_next_active(np.array(active), previous) + 1) for previous in range(3))
        for active in list(product([0, 1], repeat=3))[1:]
    ]
    check_at_least("rows of table 4.1 reproduced", sum(np.equal(rows, TABLE_4_1.split())), 7)

    small_boat = {
        "model.cells": [14, 10],
        "workload.position": [8, 4],
        "workload.sweeps": select_size(300_000, 100),
    }
    small_boat |= {"model.distance_sigma": 2, "model.bearing_sigma_deg": 20, "workload.seed": 40}
    machines = {
        "scan, lfsr-leap (tuned)": {},
        "scan, lfsr": {"machine.rng": "lfsr"},
        "cyclic, lfsr-leap": {"machine.gate": "cyclic"},
        "cyclic, lfsr (thesis)": {"machine.preset": "thesis"},
        "midpoint, lfsr-leap": {"machine.gate": "midpoint"},
    }
    errors = {}
    for name, settings in machines.items():
        result = flows.run("boat-gibbs", small_boat | settings)
        exact = compute_exact_posterior(result.design.model, simulate_readings(result.design)[0])
        actual = estimate_distribution(result.samples, exact.shape)
        errors[name] = compute_total_variation(exact.ravel(), actual.ravel())
    rows = [(name, f"{error:.4f}") for name, error in errors.items()]
    report_table("sampling:gates", ("Gate, random source", "TV"), rows)
    check_at_most("TV of the default gate", errors["scan, lfsr-leap (tuned)"], 0.01)


def measure_boat_convergence():
    """Report how many of 100 chains reach the exact posterior's 99.9% region."""
    chains = {"workload.count": 100, "workload.seed": 41, "machine.seed": 41}
    design = load_design("boat-gibbs", chains)
    nearby_cells = np.indices((200, 200)).reshape(2, -1).T + 412  # ±10 sigma covers the posterior
    expected = compute_ranges_and_bearings(nearby_cells + 0.5, design.model.cells)
    regions = np.zeros((100, *design.model.cells), bool)
    for region, readings in zip(regions, simulate_readings(design), strict=True):
        weights = np.exp(-0.5 * (expected - readings) ** 2 @ np.repeat([10.0, 1.0], 3) ** -2)
        order = np.argsort(-weights)
        inside = order[: np.searchsorted(weights[order].cumsum() / weights.sum(), 0.999) + 1]
        region[tuple(nearby_cells[inside].T)] = True

    rows = []
    machines = {
        "tuned": {},
        "tuned, no burn-in": {"machine.burn_in": 0, "machine.timeout": 4},
        "thesis": {"machine.preset": "thesis"},
    }
    for name, settings in list(machines.items())[: select_size(None, 1)]:
        result = flows.run("boat-gibbs", chains | settings)
        x, y = np.moveaxis(result.samples.reshape(100, 20, 2), -1, 0)
        inside = regions[np.arange(100)[:, np.newaxis], x, y]
        converged_count = int((inside[:, :10].any(axis=1) & inside[:, -1]).sum())
        rows.append(
            (name, converged_count, int(inside[:, :4].any(axis=1).sum()), result.cycles // 4000)
        )
    header = ("Machine", "By sweep 10, and at 20", "By sweep 4", "Cycles per draw")
    report_table("sampling:boat", header, rows)
    check_at_least("chains that converge, of 100", rows[0][1], 95)


@cache
def load_speech():
    """Return each speaker's three sentences, concatenated: 10 s at 8 kHz."""
    voices = np.zeros((2, 10 * SAMPLE_RATE_HZ))
    for voice, speaker in zip(voices, ("aew", "axb"), strict=True):
        files = sorted((get_data_directory() / "speech").glob(f"*{speaker}*.wav"))
        samples = resample_poly(np.concatenate([soundfile.read(file)[0] for file in files]), 1, 2)
        voice[: len(samples)] = samples[: len(voice)] / samples.std()
    return voices


def record_scene(
    voices, positions=TALKER_POSITIONS, rt60_s=0.0, microphones=MICROPHONES, **options
):
    """Return the 8-bit, full-scale recording at `microphones` of `voices` at `positions`.

    `rt60_s` is the reverberation time of the room.
    """
    room = Room.from_area(AREA, np.vstack([MICROPHONES, positions]), rt60_s)
    samples = room.record(voices, positions, microphones, SAMPLE_RATE_HZ, **options).samples
    return np.rint(samples * (127 / np.abs(samples).max())) / 128


def measure_block(voices, preset):
    """Return the SI-SDR of `preset` on `voices`, and its cycles, pJ and non-RAM pJ per draw."""
    block_size = voices.shape[1]
    samples = record_scene(np.tile(voices, 3), whole_samples=True)[block_size:-block_size].T
    design = load_design("separation", {"model.block": block_size, "machine.preset": preset})
    unit = build_mixture_unit(design.model, design.machine)
    machine = assemble_sampler(unit, design.machine)
    run = tlm.simulate(
        machine, machine.encode_packets(unit.encode_beats(samples[np.newaxis]), 20, True)
    )
    energy = run.energy(tlm.Costing.of(design))
    ram_energy_pj = sum(energy.modules[name].energy_pj for name in ("memory", "source.recording"))
    costs = np.array([run.outcome.total_cycles, energy.total_pj, energy.total_pj - ram_energy_pj])
    si_sdr_db = si_sdr(unit.signals(run.outcome.values)[0], voices).mean()
    return si_sdr_db, *costs / (20 * machine.variable_count)


def measure_thesis_setup():
    """Report the presets and floating point on the set-up of thesis 9.4.2."""
    voices, block_size = load_speech(), select_size(1 << 14, 512)
    excerpts = [voices[:, start : start + block_size] for start in (0, 20_000, 40_000)]
    delays, gains = whole_paths(load_design("separation").model)
    floating_point_db = []
    for excerpt in excerpts:
        samples = (
            record_scene(np.tile(excerpt, 3), whole_samples=True)[block_size:-block_size].T * 128
        )
        sweeps = gibbs_sweeps(samples, delays, gains, 0.1, np.random.default_rng(0))
        floating_point_db.append(si_sdr(np.array(list(islice(sweeps, 20))), excerpt).mean(axis=1))
    after_7, after_20 = np.mean(floating_point_db, axis=0)[[6, 19]]

    rows, costs = [("floating point, 7 sweeps", f"{after_7:.1f}", "", "", "")], {}
    rows.append(("floating point, 20 sweeps", f"{after_20:.1f}", "", "", ""))
    for preset in ("tuned", "thesis"):
        si_sdr_db, cycles_per_draw, *_ = np.mean(
            [measure_block(excerpt, preset) for excerpt in excerpts], axis=0
        )
        energies = measure_block(voices[:, 8000 : 8000 + 512], preset)[2:]
        costs[preset] = np.array([si_sdr_db, cycles_per_draw, *energies])
        rows.append((preset, *(f"{figure:,.1f}" for figure in costs[preset])))
    header = ("", "SI-SDR, dB", "Cycles per draw", "pJ per draw", "Without RAMs")
    report_table("sampling:thesis_setup", header, rows)
    ratios = costs["thesis"] / costs["tuned"]
    check_at_least("floating point after 7 sweeps, dB", after_7, 30)
    check_at_least("tuned after 20 sweeps, dB", costs["tuned"][0], 26)
    check_at_least("cycles per draw, thesis / tuned", ratios[1], 10)
    check_at_least("energy per draw, thesis / tuned", ratios[2], 10)
    check_at_least("energy without RAMs, thesis / tuned", ratios[3], 10)


def compute_score(result, voices):
    """Return the mean SI-SDR of `result` against `voices`, under the best source permutation.

    Return 0 if `result` was not separated.
    """
    if not result.separated:
        return 0.0
    return max(si_sdr(result.signals[::order], voices).mean() for order in (1, -1))


def measure_recordings():
    """Report the SI-SDR of `separate` on whole recordings."""
    voices = load_speech()[:, : select_size(None, SAMPLE_RATE_HZ)]

    def separate_and_score(samples, microphones=MICROPHONES):
        return compute_score(
            flows.separate((samples, SAMPLE_RATE_HZ), microphones, at=TALKER_POSITIONS), voices
        )

    samples, walls = record_scene(voices), to_xyz([(0, 3.2), (3.2, 0)])
    noise = np.random.default_rng(42).normal(0, 2 / 128, samples.shape)
    located = flows.separate((samples, SAMPLE_RATE_HZ), MICROPHONES, sources=2, area=AREA)
    scores = {
        "whole-sample delays": separate_and_score(record_scene(voices, whole_samples=True)),
        "true delays": separate_and_score(samples),
        "positions estimated": compute_score(located, voices),
        "2 LSB of noise": separate_and_score(samples + noise),
        "two microphones, mid-wall": separate_and_score(
            record_scene(voices, microphones=walls), walls
        ),
        "the nearest microphone alone": si_sdr(
            record_scene(voices, whole_samples=True)[55:, [1, 2]].T, voices[:, :-55]
        ).mean(),
    }
    rows = [(name, f"{score:.1f}") for name, score in scores.items()]
    report_table("sampling:recordings", ("Case", "SI-SDR, dB"), rows)
    check_at_least("true delays, dB", scores["true delays"], 26)
    check_at_least("positions estimated, dB", scores["positions estimated"], 13)


def measure_fit_test():
    """Report acceptance, position error and SI-SDR on random scenes."""
    voices = load_speech()
    cases = {  # RT60, error in the positions (None: estimate them), noise in LSB
        "2 cm error, 2 LSB of noise": (0.0, 0.02, 2),
        "10 cm error": (0.0, 0.1, 0),
        "positions estimated": (0.0, None, 0),
        "RT60 0.15 s": (0.15, 0.0, 0),
    }
    rows, accepted, located_shares = [], {}, {}
    for name, (rt60_s, error_m, noise) in cases.items():
        results, scores, position_errors_m = [], [], []
        for seed in range(1000, 1000 + select_size(SCENE_COUNT, 1)):
            generator = np.random.default_rng(seed)
            positions = TALKER_POSITIONS[[0, 0]]
            while np.linalg.norm(positions[0] - positions[1]) < 1:
                positions = to_xyz(generator.uniform(0.5, 5.9, (2, 2)).tolist())
            starts = generator.integers(0, 5 * SAMPLE_RATE_HZ, 2)
            excerpt = np.array(
                [voices[n, offset : offset + 2 * SAMPLE_RATE_HZ] for n, offset in enumerate(starts)]
            )
            excerpt[:, -SAMPLE_RATE_HZ // 40 :] = 0  # lets the last sample reach every microphone
            samples = record_scene(excerpt, positions, rt60_s)
            samples += generator.normal(0, noise / 128, samples.shape)
            options = {"sources": 2, "area": AREA}
            if error_m is not None:
                directions = np.exp(2j * np.pi * generator.random(2))
                options = {
                    "at": positions[:, :2] + error_m * np.c_[directions.real, directions.imag]
                }
            results.append(
                result := flows.separate((samples, SAMPLE_RATE_HZ), MICROPHONES, **options)
            )
            scores.append(compute_score(result, excerpt))
            distances = np.linalg.norm(result.positions[:, np.newaxis] - positions, axis=2)
            position_errors_m.append(distances.min(axis=0, initial=9.0).max())
        accepted[name] = np.mean([result.separated for result in results])
        located_shares[name] = np.mean(np.less(position_errors_m, 0.02))
        residuals = [result.residual_db for result in results if result.residual_db is not None]
        rows.append(
            (
                name,
                f"{accepted[name]:.0%}",
                f"{located_shares[name]:.0%}",
                f"{min(residuals):.1f} to {max(residuals):.1f}",
                *(f"{score:.1f}" for score in np.percentile(scores, [50, 10])),
            )
        )
    header = ("Case", "Accepted", "Within 2 cm", "Residual, dB", "Median SI-SDR", "10th percentile")
    report_table("sampling:fit_test", header, rows)
    check_at_least("accepted with 2 cm and 2 LSB", accepted["2 cm error, 2 LSB of noise"], 0.95)
    check_at_least("10 cm refined to within 2 cm", located_shares["10 cm error"], 0.95)
    check_at_least("refused at RT60 0.15 s", 1 - accepted["RT60 0.15 s"], 0.95)


if __name__ == "__main__":
    run_benchmark(
        measure_gate_error,
        measure_boat_convergence,
        measure_thesis_setup,
        measure_recordings,
        measure_fit_test,
    )
