"""The localiser with an on-chip front end: phase error, optimisations, real time and hardware."""

import tempfile
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from common import (
    check_at_least,
    check_at_most,
    get_data_directory,
    get_liberty_path,
    list_speech_paths,
    report_table,
    run_benchmark,
    select_size,
)
from localize_scenes import match_sources

from bitbayes import flows, tlm
from bitbayes.algorithms.geometry import compute_cell_centres, to_xyz
from bitbayes.algorithms.reference.front_end import system as reference
from bitbayes.applications.ipd.job import build_front_end_job
from bitbayes.applications.ipd.learned_phases import load_phase_model
from bitbayes.design import load_design
from bitbayes.inputs.audio.audio_reader import open_audio
from bitbayes.inputs.audio.source_signals import generate_signal
from bitbayes.inputs.scenes import Room
from bitbayes.tlm.real_time import simulate_real_time

FRONT_END = {"model.front_end": True}
SAMPLE_RATE_HZ, WINDOW_SIZE, FRAME_COUNT, TALKER_COUNT = 16_000, 1024, 16, 32

# The room of thesis 6.7.2, which gives no reverberation time.
AREA, HEIGHT_M = (0, 0, 3, 3), 1.5
MICROPHONES = to_xyz([(0.05, 1.475), (0.05, 1.525), (1.475, 0.05), (1.525, 0.05)], HEIGHT_M)
ROOM = Room(np.zeros(3), np.array([3, 3, 2.7]), rt60_s=0.2)
CENTRES = compute_cell_centres(AREA, (8, 8), HEIGHT_M)


def measure_phase_error():
    """Report the on-chip phase error against floating point on the ReSpeaker recordings."""
    design = load_design("ipd", FRONT_END)
    model, errors, levels_dbfs = load_phase_model(design.model), [], []
    for path in sorted((get_data_directory() / "respeaker").glob("*.wav")):
        recording = open_audio(path)
        frames = recording.read(0, recording.sample_count // WINDOW_SIZE * WINDOW_SIZE).reshape(
            -1, WINDOW_SIZE, 4
        )
        job = build_front_end_job(model, frames[:, np.newaxis], design.machine)
        blueprint = job.blueprint
        for frame, samples in zip(
            job.evidence.iter_blocks(WINDOW_SIZE), frames[:, np.newaxis], strict=True
        ):
            spectrum = reference.compute_running_sums(
                blueprint, reference.apply_taper(blueprint, frame)
            )[-1]
            angles = reference.run_cordic(blueprint, spectrum)[2, -1]
            readings, _ = reference.compute_phase_differences(
                blueprint, np.full_like(angles, 1 << 30), angles
            )
            exact = np.angle(model.compute_cross_spectra(samples)[0]) * 512 / np.pi
            errors.append(abs((readings - exact + 512) % 1024 - 512))
            amplitudes = (
                abs(model.compute_spectra(samples)[0])[:, blueprint.pairs].min(axis=-1)
                * 4
                / WINDOW_SIZE
            )
            levels_dbfs.append(20 * np.log10(amplitudes))
    errors, levels_dbfs = np.array(errors), np.array(levels_dbfs)
    rows = []
    for min_dbfs in (-40, -50, -60, -70):
        selected = errors[levels_dbfs >= min_dbfs]
        rows.append(
            (
                f"{min_dbfs} dBFS",
                len(selected),
                f"{np.sqrt(np.mean(selected**2)):.2f}",
                f"{selected.max():.2f}",
            )
        )
    report_table("front_end:phases", ("Bins above", "Readings", "RMS", "Worst"), rows)
    active_errors = errors[levels_dbfs >= design.model.bypass_dbfs]
    check_at_most("phase error on bins that are not bypassed (codes)", active_errors.max(), 2)


def simulate_recording(source, position, generator):
    """Return `FRAME_COUNT` frames of `source` at `position`, with a peak of half full scale.

    `generator` supplies the random values.
    """
    signal = generate_signal(source, (FRAME_COUNT + 4) * WINDOW_SIZE, SAMPLE_RATE_HZ, generator)[
        np.newaxis
    ]
    scene = ROOM.record(
        signal, position[np.newaxis], MICROPHONES, SAMPLE_RATE_HZ, snr_db=30, generator=generator
    )
    samples = scene.samples[4 * WINDOW_SIZE :]
    return samples * (0.5 / abs(samples).max())


@cache
def simulate_recordings():
    """Return the calibration recordings, the talkers' cells, and the talkers' recordings.

    Calibration plays noise at every cell centre. A talker is within 2 cm of one along each axis.
    """
    generator = np.random.default_rng(7)
    calibration_recordings = [
        ((simulate_recording("noise", centre, generator), SAMPLE_RATE_HZ), centre[:2])
        for centre in CENTRES
    ]
    speech = list_speech_paths()
    cells = generator.permutation(64)[: select_size(TALKER_COUNT, 2)]
    positions = CENTRES[cells] + generator.uniform(-0.02, 0.02, (len(cells), 3))
    return (
        calibration_recordings,
        cells,
        [
            simulate_recording(str(generator.choice(speech)), position, generator)
            for position in positions
        ],
    )


def learn_design(settings=()):
    """Return the design that `learn` fits to the calibration recordings, with `settings`."""
    output = Path(create_output_directory().name, "learned.toml")
    return flows.learn(
        simulate_recordings()[0], MICROPHONES, settings, area=AREA, output=output
    ).design


@cache
def create_output_directory():
    """Return a temporary directory that lasts until the process exits."""
    return tempfile.TemporaryDirectory()


def measure_learning():
    """Report the accuracy of `localize` with default settings, before and after `learn`."""
    _, cells, recordings = simulate_recordings()
    learned = learn_design()
    rows = []
    for name, options in (("Free field", {"area": AREA}), ("Learned", {"design": learned})):
        sources = [
            flows.localize((recording, SAMPLE_RATE_HZ), MICROPHONES, **options).sources
            for recording in recordings
        ]
        errors = np.ravel(
            list(map(match_sources, sources, CENTRES[cells, np.newaxis, :2], strict=True))
        )
        rows.append((name, f"{np.median(errors):.2f}", f"{np.mean(errors <= 0.3):.0%}"))
    report_table("front_end:learning", ("Model", "Median error, m", "Within 0.3 m"), rows)


def measure_optimisations():
    """Report the effect of filtering, bypass and learning (thesis 6.7.4 to 6.7.6)."""
    _, cells, recordings = simulate_recordings()
    thesis = {
        "model.window": WINDOW_SIZE,
        "model.bins": [13, 62],
        "model.sigma": 0.7,
        "model.floor": 0,
    }
    learned = learn_design(thesis | {"machine.columns_per_slice": 10, **FRONT_END})
    rows = []
    for dbfs in select_size((-120, -50, -40), (-50,)):
        entries = []
        for is_learned, is_filtered in product((False, True), repeat=2):
            keys = {"model.bypass_dbfs": dbfs, "machine.filter": is_filtered}
            design = load_design(learned, keys | ({} if is_learned else {"model.learned": None}))
            model, winners, bypassed = load_phase_model(design.model), [], []
            for recording in recordings:
                frames = recording.reshape(FRAME_COUNT, 1, WINDOW_SIZE, 4)
                job = build_front_end_job(model, frames, design.machine)
                outcome = tlm.simulate(job.blueprint, job.evidence).outcome
                winners.append(outcome.values.argmax(axis=1))
                bypassed.append(np.isnan(model.measure_phases(frames[:, 0])).mean())
            errors = np.linalg.norm(CENTRES[winners] - CENTRES[cells, np.newaxis], axis=-1)
            entries.append(f"{np.mean(errors == 0):.0%}, {errors.mean():.2f} m")
        rows.append((f"{dbfs} dBFS", f"{np.mean(bypassed):.0%}", *entries))
    header = ("Bypass", "Bypassed", "Free field", "With filter", "Learned", "Learned, with filter")
    report_table("front_end:optimisations", header, rows)


def simulate_at_frequency(design, job, clock_mhz):
    """Return the result of `job` of `design` at its sample rate, clocked at `clock_mhz`."""
    costing = replace(tlm.Costing.of(design), clock_mhz=clock_mhz)
    return simulate_real_time(job.blueprint, job.evidence, costing)


def measure_real_time():
    """Report the lowest real-time clock frequency, by bisection, and the power there."""
    rows, cases = [], (("log", 1), ("log", 32), ("tuned", 32), ("thesis", 32))
    for preset, buffer_samples in select_size(cases, cases[:1]):
        keys = {
            "machine.preset": preset,
            "model.buffer_samples": buffer_samples,
            "model.sigma": 1.0,
        }
        simulate = partial(simulate_at_frequency, *flows.prepare("ipd", FRONT_END | keys))
        low_mhz, high_mhz = 0.1, 100.0
        while high_mhz > 1.01 * low_mhz:
            middle_mhz = np.sqrt(low_mhz * high_mhz)
            low_mhz, high_mhz = (
                (low_mhz, middle_mhz) if simulate(middle_mhz).keeps_up else (middle_mhz, high_mhz)
            )
        result = simulate(high_mhz)
        figures = (
            high_mhz,
            result.latency_s * 1e3,
            result.average_power_mw,
            simulate(100.0).average_power_mw,
        )
        rows.append((f"`{preset}`", buffer_samples, *(f"{figure:.3g}" for figure in figures)))
    header = ("Preset", "Buffer", "Lowest clock, MHz", "Latency, ms", "mW", "mW at 100 MHz")
    report_table("front_end:real_time", header, rows)


def verify_rtl():
    """Check that Verilator matches the reference on every cycle of the workload."""
    settings = FRONT_END | select_size({}, {"workload.count": 1})
    report = flows.verify("ipd", settings, levels=["tlm", "verilator"]).to_dict()
    cycle_count = report["levels"]["verilator"]["cycles_checked"] * report["agree"]
    check_at_least("cycles that match in Verilator", cycle_count, flows.run("ipd", settings).cycles)


def measure_gate_level_energy():
    """Report the area, the maximum frequency and the energy of one frame at gate level."""
    settings = (
        FRONT_END
        | {"workload.count": 1}
        | select_size({}, {"model.bins": [13, 14], "model.cells": [2, 2]})
    )
    result = flows.power("ipd", settings, liberty=get_liberty_path())
    error = result.tlm_energy_pj / result.energy_pj - 1
    share = result.gates.modules["fourier.sums"].energy_pj / result.energy_pj
    figures = (result.area_um2 / 1e6, result.fmax_mhz, result.energy_pj / 1e6)
    row = (*(f"{figure:.3g}" for figure in figures), f"{share:.0%}", f"{error:+.1%}")
    report_table(
        "front_end:gate_level",
        ("mm²", "MHz", "µJ per frame", "Fourier sums' share", "TLM error"),
        [row],
        left=0,
    )
    check_at_most("TLM energy error (%)", 100 * abs(error), 5)


if __name__ == "__main__":
    run_benchmark(
        measure_phase_error,
        measure_optimisations,
        measure_learning,
        measure_real_time,
        verify_rtl,
        measure_gate_level_energy,
    )
