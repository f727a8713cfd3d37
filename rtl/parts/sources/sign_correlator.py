"""The sign correlator: the source that turns the microphones' samples into one slice."""

from ....algorithms.blueprints.sources.sign_correlator import LEVEL_BITS, SignCorrelatorSource
from ...bundles import declare_source_ports
from ...circuit import Each, Structure
from .. import register_part
from ..memories import build_block_ram, build_rom
from .correlation_accumulator import (
    build_activity_detector,
    build_correlation_adder,
    build_max_filter,
    build_peak_detector,
)
from .delay_lines import add_delay_lines
from .onset_detector import (
    build_correlator,
    build_onset_detector,
    build_sign_window,
    build_whitener,
)
from .sign_correlator_control import build_controller


@register_part(SignCorrelatorSource)
def build_source(blueprint: SignCorrelatorSource) -> Structure:
    """Build the structure of the source `blueprint`."""
    source = Structure(
        "source",
        "Per microphone: the signs of its onsets. Per pair: their correlation at each lag, and "
        "its code.",
        declare_source_ports(blueprint),
    )
    source.add("control", build_controller(blueprint))
    _add_onset_stage(source, blueprint)
    _add_correlation_stage(source, blueprint)
    _add_score_stage(source, blueprint)
    return source


def _add_onset_stage(source: Structure, blueprint: SignCorrelatorSource) -> None:
    """Add the whiteners, onset detectors, delay lines and windows of `blueprint` to `source`."""
    copy_count, residuals, delayed_signs = (
        blueprint.microphone_count,
        Each("residuals"),
        Each("delayed_signs"),
    )
    source.add(
        "whiteners",
        [build_whitener(blueprint)] * copy_count,
        sample=Each("evidence_tdata"),
        residual=residuals,
    )
    source.add(
        "onset_detectors",
        [build_onset_detector(blueprint)] * copy_count,
        residual=residuals,
        polarity=Each("onsets"),
    )
    add_delay_lines(
        source,
        copy_count,
        blueprint.delay_bits,
        2,
        write="whitened",
        sample=Each("onsets"),
        read="history_read",
        delay="delay",
        delayed=delayed_signs,
    )
    windows = [build_sign_window(blueprint)] * copy_count
    for bank, name in (("reference_windows", "reference"), ("windows", "window")):
        signs = Each(f"{name}_signs")
        source.add(bank, windows, shift=f"{name}_shift", polarity=delayed_signs, window=signs)


def _add_correlation_stage(source: Structure, blueprint: SignCorrelatorSource) -> None:
    """Add the correlators, lag ROMs, correlation RAMs and adders of `blueprint` to `source`."""
    correlators = [
        build_correlator(blueprint, first, second) for first, second in blueprint.pairs.tolist()
    ]
    source.add("correlators", correlators, agreement=Each("agreements"))
    lags = [build_rom("lag_rom", lags, blueprint.lag_bits) for lags in blueprint.addresses]
    source.add("lags", lags, enable="read_lag", address="line_index", data=Each("lag_row"))
    source.add(
        "correlations",
        [build_block_ram("correlation_ram", blueprint.lag_count, blueprint.correlation_bits)]
        * blueprint.column_count,
        write="store",
        write_address="stored_lag",
        write_data=Each("totals"),
        read="fetch",
        blank="blank_reads",
        address="fetched_lag",
        data=Each("stored_row"),
    )
    source.add(
        "accumulators",
        [build_correlation_adder(blueprint)] * blueprint.column_count,
        cleared_lag=Each("lag_row"),
        stored=Each("stored_row"),
        agreement=Each("agreements"),
        total=Each("totals"),
    )


def _add_score_stage(source: Structure, blueprint: SignCorrelatorSource) -> None:
    """Add to `source` the blocks of `blueprint` that convert correlations to likelihood codes."""
    copy_count, totals, peaks = blueprint.column_count, Each("totals"), Each("peaks")
    source.add(
        "peak_detectors",
        [build_peak_detector(blueprint)] * copy_count,
        total=totals,
        peak=peaks,
        magnitude_sum=Each("magnitude_sums"),
    )
    source.add("activity_detector", build_activity_detector(blueprint))
    source.add(
        "max_filters",
        [build_max_filter(blueprint)] * copy_count,
        total=totals,
        peak=peaks,
        deficit=Each("deficits"),
    )
    source.add(
        "scores",
        [build_block_ram("score_ram", blueprint.lag_count, LEVEL_BITS)] * copy_count,
        write="write_score",
        write_address="scored_lag",
        write_data=Each("deficits"),
        read="lookup",
        blank="blank_reads",
        address=Each("lag_row"),
        data=Each("score_row"),
    )
    source.add(
        "likelihood_luts",
        [build_rom("likelihood_rom", blueprint.likelihood_lut, blueprint.code.bit_width)]
        * copy_count,
        enable="encode",
        address=Each("score_row"),
        data=Each("rows_data"),
    )
