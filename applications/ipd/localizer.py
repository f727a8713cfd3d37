"""Localisation by phase differences (thesis chapter 6), for closely spaced microphones."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, compress, islice

import numpy as np

from ... import tlm
from ...algorithms.blueprints.base import Blueprint
from ...algorithms.blueprints.front_end.system import FrontEnd
from ...algorithms.blueprints.machine import assemble_machine, get_slice_width
from ...algorithms.blueprints.sources.paged import BYPASS, PagedSource, split_into_pages
from ...algorithms.localization import salience
from ...algorithms.localization.posterior_accumulator import Peak, PosteriorAccumulator
from ...algorithms.localization.significance_test import SignificanceTest
from ...algorithms.ports import Evidence, Status
from ...design import Design, load_design
from ...design.machine import MachineSection
from ...inputs.audio.recordings import Recording
from ...support.arrays import Complexes, Floats, Ints
from ...support.errors import InputError
from ...support.progress import track_progress
from ..localization.search import Localization, RunCost, SearchRequest
from .array_design import SPEECH_BAND_HZ, build_design
from .config import IpdConfig
from .learned_phases import load_phase_model
from .model import PhaseModel
from .sensor_width import resolve_sensor_bits

__all__ = ["iter_cross_spectra", "locate_sources", "locate_with_design"]

COLUMNS_PER_INFERENCE = 12  # about one bin of one frame, in which one source dominates
FRAMES_PER_BLOCK = 512
COUNTERS_PER_RUN = 1 << 20
HIGH_BAND_HZ = (SPEECH_BAND_HZ[1], 14_000.0)
AMBIGUITY_THRESHOLD = 0.7  # azimuths only: over an area, a correct result also has high ridges
PREPROCESSING_STEPS = (
    "Fourier transform and phase differences",
    "choice of the strong, rising bins",
)
POSTPROCESSING_STEPS = (
    "sum of the counters' logarithms, and its peaks",
    "test of each peak against noise",
)


def locate_sources(search: SearchRequest) -> Localization:
    """Return the sources that phase differences locate in the recording of `search`.

    If the speech band yields no source and `search` sets no band, retry in `HIGH_BAND_HZ`.
    """
    result = locate_with_design(build_design(search), search)
    if len(result.sources) or search.band_hz or search.recording.rate < 3 * HIGH_BAND_HZ[0]:
        return result
    return result.merge_retry(
        locate_with_design(build_design(replace(search, band_hz=HIGH_BAND_HZ)), search)
    )


def locate_with_design(design: Design, search: SearchRequest) -> Localization:
    """Return the sources that `design` locates for `search`, whose geometry must match it."""
    section, machine = design.get_section(IpdConfig), design.get_section(MachineSection)
    recording = search.recording
    search.check_model(section)
    if machine.source == "stream":
        raise InputError('machine.source must not be "stream": localize needs on-chip likelihoods')
    model = load_phase_model(section)
    slice_width = get_slice_width(machine, model.column_count)
    slice_count = -(-COLUMNS_PER_INFERENCE // slice_width)
    design = _pin_widths(design, model, None if section.front_end else slice_count * slice_width)
    model = replace(model, config=design.get_section(IpdConfig))
    machine = design.get_section(MachineSection)
    source = model.build_source(machine)
    max_slice_count = source.page_count * section.frames
    core_machine = assemble_machine(source, model.prior, machine, max_slice_count=max_slice_count)
    significance = SignificanceTest(model.bins, model.pair_wavelengths)

    def iter_phases() -> Iterator[Floats]:
        for phases in _iter_salient_phases(model, recording):
            significance.add_phases(phases)
            yield phases

    blueprint: Blueprint = core_machine
    if section.front_end:
        blueprint = system = model.build_front_end(core_machine)
        blocks = _encode_frames(system, recording)
        deque(iter_phases(), maxlen=0)  # the host needs these only for the significance test
    else:
        blocks = _encode_inferences(
            source, map(model.encode_readings, iter_phases()), min(slice_count, max_slice_count)
        )

    cost = RunCost(design)
    accumulator = PosteriorAccumulator(
        section.grid, is_ring=bool(section.azimuths), source_count=search.source_count or 1
    )
    for evidence in blocks:  # one simulation per block, because each retains all its results
        simulation = tlm.simulate(blueprint, evidence)
        cost.add_simulation(simulation)
        accumulator.add_counters(simulation.outcome.values[simulation.outcome.status == Status.OK])

    peaks = accumulator.find_peaks()
    means = model.compute_means(np.array([peak.line for peak in peaks], int))
    peaks = list(compress(peaks, significance.test_sources(list(means.T))))
    steps = (
        POSTPROCESSING_STEPS if section.front_end else PREPROCESSING_STEPS + POSTPROCESSING_STEPS
    )
    result = Localization(
        _compute_coordinates(section, peaks), _compute_support_map(section, peaks), steps, cost
    )
    return replace(result, ambiguity_threshold=AMBIGUITY_THRESHOLD) if section.azimuths else result


def _pin_widths(design: Design, model: PhaseModel, column_count: int | None) -> Design:
    """Return `design` with the bit widths of `model` for `column_count` columns set explicitly.

    A `column_count` of None selects all columns. The widths are saved with the design, because
    `prepare` would derive them for all columns.
    """
    section = resolve_sensor_bits(design, column_count).get_section(IpdConfig)
    machine = replace(model, config=section).resolve_widths(
        design.get_section(MachineSection), column_count=column_count
    )
    widths = machine.model_dump(
        include={"fraction_bits", "count_bits", "stream_bits"}, exclude_none=True
    )
    settings = {f"machine.{key}": bits for key, bits in widths.items()}
    return load_design(design, settings | {"model.sensor_bits": section.sensor_bits})


def iter_cross_spectra(model: PhaseModel, recording: Recording) -> Iterator[Complexes]:
    """Yield the cross-spectra of `recording` for `model`, in blocks of (frames, bins, pairs).

    The window is scaled to the recording's sample rate, and the values to its peak level.
    """
    config = model.config
    window = round(config.window * recording.rate / config.sample_rate_hz)
    if len(recording) < window or config.bins[1] > window // 2:
        raise InputError(
            f"this model needs {window / recording.rate:.3g} s of sound up to "
            f"{model.frequencies_hz[-1]:g} Hz, but {recording.reader.name} has "
            f"{recording.duration_s:.3g} s up to {recording.rate / 2:g} Hz"
        )
    blocks = map(model.compute_cross_spectra, recording.iter_frames(window, window // 2))
    frame_count = (len(recording) - window) // (window // 2) + 1
    frames = iter(track_progress(chain.from_iterable(blocks), "frames", frame_count))
    while batch := list(islice(frames, FRAMES_PER_BLOCK)):
        yield np.array(batch) / (recording.peak * window) ** 2


def _iter_salient_phases(model: PhaseModel, recording: Recording) -> Iterator[Floats]:
    """Yield the phases of `recording` for `model`, in blocks of shape (frames, columns).

    All but the most salient bins of the recording are NaN.
    """
    first_pass = salience.iter_salience(iter_cross_spectra(model, recording))
    threshold = salience.compute_threshold((scores for _, scores in first_pass), model.config.keep)
    for cross_spectra, scores in salience.iter_salience(iter_cross_spectra(model, recording)):
        is_selected = (scores >= threshold)[..., np.newaxis] & (cross_spectra != 0)
        phases = np.full(cross_spectra.shape, np.nan)
        phases[is_selected] = np.angle(cross_spectra[is_selected])
        yield phases.reshape(len(cross_spectra), -1)


def _encode_inferences(
    source: PagedSource, blocks: Iterable[Ints], slice_count: int
) -> Iterator[Evidence]:
    """Encode the non-empty pages of `blocks` for the likelihood `source`, in time order.

    Each inference has `slice_count` slices.
    """
    for readings in blocks:
        by_page = split_into_pages(readings.T, source.column_count, BYPASS).transpose(2, 0, 1)
        frames, pages = np.nonzero((by_page != BYPASS).any(axis=2))
        page_numbers = np.arange(1, len(pages) + 1)
        last = (page_numbers % slice_count == 0) | (page_numbers == len(pages))
        evidence = source.encode_slices(by_page[frames, pages], pages, last)
        yield from evidence.iter_blocks(slice_count * max(COUNTERS_PER_RUN // source.line_count, 1))


def _encode_frames(system: FrontEnd, recording: Recording) -> Iterator[Evidence]:
    """Encode `recording` at full scale for the front end `system`, one frame per inference."""
    if round(recording.rate) != system.sample_rate_hz:
        raise InputError(
            f"the front end has model.sample_rate_hz = {system.sample_rate_hz}, but the "
            f"recording's rate is {recording.rate:g} Hz"
        )
    for frames in recording.iter_frames(system.frame_length, system.frame_length):
        yield system.encode_inferences(frames / recording.peak)


def _compute_coordinates(section: IpdConfig, peaks: list[Peak]) -> Floats:
    """Return a row of (x, y) or (azimuth_deg,) for each of `peaks` on the grid of `section`."""
    grid_positions = np.reshape([peak.position for peak in peaks], (-1, 2))
    if section.azimuths:
        return grid_positions[:, :1] * (360 / section.azimuths) % 360
    corner, far_corner = np.reshape(section.area, (2, 2))
    return np.asarray(corner + (grid_positions + 0.5) * (far_corner - corner) / section.cells)


def _compute_support_map(section: IpdConfig, peaks: list[Peak]) -> Floats:
    """Return the element-wise maximum of the support of `peaks`, on the grid of `section`.

    Each peak's support is taken relative to its minimum. The result is scaled to at most 1.
    """
    support = np.max(
        [np.zeros(section.grid), *(p.support - p.support.min() for p in peaks)], axis=0
    )
    support /= support.max() or 1.0
    return np.asarray(support.max(axis=1) if section.azimuths else support)
