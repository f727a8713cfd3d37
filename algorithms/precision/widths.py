"""The search for the minimum bit widths that meet `machine.max_error`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from math import ceil, log2

import numpy as np

from ...design.machine import COUNT_BITS, FRACTION_BITS, STREAM_BITS, MachineSection
from ...support.arrays import Floats
from ...support.errors import InputError, log_warning
from .. import exact
from ..blueprints.cores.mantissa_multiplier import MantissaMultiplier
from ..randomness import RandomSource, load_random_source
from .quantization import Quantizer, compute_count_posteriors, truncate_posteriors
from .sampling import (
    CASE_COUNT,
    ErrorSample,
    sample_curve,
    sample_identical_columns,
    zero_impossible_pairs,
)

__all__ = ["derive_curve_widths", "derive_shape_widths", "derive_stream_widths", "derive_widths"]

# Error budgets, as fractions of `max_error`. The cost error peaks where two lines tie, and the
# count error where many lines are far below the peak, so the budgets may total more than 1.
COST_BUDGET = 0.8
COUNT_BUDGET = 0.75
ACCURACY_BUDGET = 0.1  # for the expected loss of accuracy
MARGIN_BITS = 2  # the maximum margin above the minimum width for streamed evidence
MIN_REPRESENTATIVE_CASES = 8  # fewer streamed cases get at least the count width of two lines
FILTER_HORIZON = (4, 4096)  # bounds on the inferences over which a filter's errors accumulate
CHUNK_CELLS = 1 << 16  # fits the CPU cache, and lets a failing width fail early


def derive_widths(
    machine: MachineSection,
    draw_sample: Callable[[], ErrorSample],
    slice_width: int,
    random: RandomSource | None = None,
) -> MachineSection:
    """Return `machine` with every width set, using the on-chip model cases of `draw_sample`.

    Args:
        machine: The settings. Explicit widths are retained, with a warning if they can exceed
            `max_error`. A preset without a log-domain core is returned unchanged.
        draw_sample: A function that draws the model's test cases.
        slice_width: The number of columns in one slice.
        random: Overrides `machine.rng`.

    Raises:
        InputError: No widths within the limits meet `max_error`.
    """
    if not machine.is_log_domain:
        return machine
    search, sample = _Search(machine, slice_width, random), draw_sample()
    count_bits = _get_safe_count_bits(machine, sample.line_count)
    if sample.log_joints is not None:
        sampled = _find_count_bits(
            exact.compute_posterior(sample.log_joints), COUNT_BUDGET * machine.max_error
        )
        # The lower bound covers a runner-up that is off by one count, which `sample` may lack.
        count_bits = min(max(sampled, _get_safe_count_bits(machine, 1)), count_bits)
    if machine.count_bits is not None and machine.count_bits < count_bits:
        _warn_insufficient_width(machine, "count_bits", count_bits)

    def compute_error(quantizer: Quantizer) -> float:
        return _compute_tie_error(sample, quantizer, machine) / COST_BUDGET

    return search.resolve_widths(compute_error, machine.count_bits or count_bits)


def derive_curve_widths(
    machine: MachineSection,
    log_curve: Floats,
    *,
    line_count: int,
    column_count: int,
    slice_width: int,
    random: RandomSource | None = None,
) -> MachineSection:
    """Return `machine` with every width set, for a model that reads the ROM `log_curve`.

    The model has `line_count` lines of `column_count` likelihoods each. `slice_width` and `random`
    are as for `derive_widths`.
    """
    draw_sample = partial(
        sample_curve, log_curve, column_count, line_count, filtering=machine.filter
    )
    return derive_widths(machine, draw_sample, slice_width, random)


def derive_shape_widths(
    machine: MachineSection,
    *,
    line_count: int,
    column_count: int,
    slice_width: int,
    random: RandomSource | None = None,
) -> MachineSection:
    """Return `machine` with every width set, for arbitrary likelihoods of a known shape.

    The model has `line_count` lines of `column_count` likelihoods each. `slice_width` and `random`
    are as for `derive_widths`.
    """
    draw_sample = partial(
        sample_identical_columns, column_count, line_count, filtering=machine.filter
    )
    return derive_widths(machine, draw_sample, slice_width, random)


def derive_stream_widths(
    machine: MachineSection,
    iterate_batches: Callable[[], Iterable[Floats]],
    prior: Floats,
    slice_width: int,
    random: RandomSource | None = None,
) -> MachineSection:
    """Return `machine` with every width set, for the streamed likelihoods of `iterate_batches`.

    Every case is verified. The widths also cover a tie between the two best lines of each case, if
    that takes at most `MARGIN_BITS` extra bits.

    Args:
        machine, slice_width, random: As for `derive_widths`.
        iterate_batches: A function that yields all max-normalised log-likelihoods, in batches of
            shape (cases, columns, lines).
        prior: The prior weight of each line.
    """
    if not machine.is_log_domain:
        return machine
    search = _Search(machine, slice_width, random)
    evidence = _StreamedEvidence(
        machine, iterate_batches, exact.subtract_max(exact.safe_log(prior))
    )
    posteriors, max_error = evidence.posteriors, machine.max_error
    # Other rounding errors can partly cancel the count error, so the lower bound allows 1.5 times.
    min_count_bits = _find_count_bits(posteriors, 1.5 * max_error)
    count_bits = max(
        min(min_count_bits + MARGIN_BITS, _get_safe_count_bits(machine, max(len(prior), 2))),
        _find_count_bits(posteriors, COUNT_BUDGET * max_error, min_count_bits),
    )
    if len(posteriors) < MIN_REPRESENTATIVE_CASES:
        count_bits = max(count_bits, _get_safe_count_bits(machine, 2))
    # Narrow counts create ties with the winner, which reduce accuracy but barely affect the TV.
    while _compute_accuracy_loss(posteriors, truncate_posteriors(posteriors, count_bits)) > (
        ACCURACY_BUDGET * max_error * len(posteriors) / 2
    ):
        count_bits += 1
    count_bits = max(count_bits, machine.count_bits or 0)

    @cache
    def compute_error(quantizer: Quantizer) -> float:
        return evidence.compute_error(quantizer, count_bits)

    min_fraction_bits = FRACTION_BITS[0]
    if machine.fraction_bits is None:
        sample = evidence.sample_best_pairs()
        tie_bits = search.find_fraction_bits(
            lambda quantizer: _compute_tie_error(sample, quantizer, machine) / COST_BUDGET
        )
        min_fraction_bits = search.limit_fraction_bits(compute_error, tie_bits or FRACTION_BITS[-1])
    resolved = search.resolve_widths(
        compute_error, machine.count_bits or count_bits, min_fraction_bits
    )
    if machine.count_bits is not None and machine.count_bits < count_bits:
        quantizer = search.build_quantizer(resolved.fraction_bits or 0, resolved.stream_bits)
        if (
            evidence.compute_error(quantizer, machine.count_bits)
            > max_error
            >= compute_error(quantizer)
        ):
            _warn_insufficient_width(machine, "count_bits", count_bits)
    return resolved


type ErrorFunction = Callable[[Quantizer], float]


@dataclass
class _Search:
    """A search over the fraction bits and stream lengths for `machine`."""

    machine: MachineSection
    slice_width: int
    random: RandomSource | None
    multipliers: dict[tuple[int, int], MantissaMultiplier] = field(default_factory=dict)

    def build_quantizer(self, fraction_bits: int, stream_bits: int | None = None) -> Quantizer:
        """Return a quantizer with `fraction_bits` and a stream length of `stream_bits`.

        `stream_bits` defaults to the machine's setting, or to the maximum if that is unset.
        """
        if not self.machine.is_stochastic:
            return Quantizer(fraction_bits, None)
        stream_bits = stream_bits or self.machine.stream_bits or STREAM_BITS[-1]
        random = self.random or load_random_source(self.machine.rng)
        multiplier = MantissaMultiplier.from_slice_width(
            self.slice_width, fraction_bits, stream_bits, random, self.machine.seed
        )
        key = (multiplier.mantissa_bits, stream_bits)  # an equal multiplier has its streams cached
        return Quantizer(fraction_bits, self.multipliers.setdefault(key, multiplier))

    def find_fraction_bits(
        self, compute_error: ErrorFunction, candidates: range = FRACTION_BITS
    ) -> int | None:
        """Return the first of `candidates` whose `compute_error` meets `max_error`, or None."""
        bits = candidates.start
        while bits in candidates:
            error_ratio = compute_error(self.build_quantizer(bits)) / self.machine.max_error
            if error_ratio <= 1:
                return bits
            # Each bit halves the error on average, so skip widths that are clearly insufficient.
            bits = max(min(bits + int(log2(error_ratio)) - 1, candidates[-1]), bits + 1)
        return None

    def limit_fraction_bits(self, compute_error: ErrorFunction, preferred_bits: int) -> int:
        """Return `preferred_bits`, limited to `MARGIN_BITS` above the minimum sufficient width.

        `compute_error` evaluates every width, because with identical columns a larger width can
        have a larger error.
        """

        def is_sufficient(bits: int) -> bool:
            return compute_error(self.build_quantizer(bits)) <= self.machine.max_error

        min_bits = next(filter(is_sufficient, range(FRACTION_BITS[0], preferred_bits)), None)
        if min_bits is None:
            return preferred_bits
        max_bits = min(min_bits + MARGIN_BITS, preferred_bits)
        return next(filter(is_sufficient, range(max_bits, min_bits - 1, -1)))

    def resolve_widths(
        self,
        compute_error: ErrorFunction,
        count_bits: int,
        min_fraction_bits: int = FRACTION_BITS[0],
    ) -> MachineSection:
        """Return `machine` with `count_bits` and the minimum sufficient cost and stream widths.

        The fraction bits, at least `min_fraction_bits`, are minimised before the stream length.
        """
        machine, fraction_bits = self.machine, self.machine.fraction_bits
        if fraction_bits is None:
            candidates = range(min_fraction_bits, FRACTION_BITS.stop)
            fraction_bits = self.find_fraction_bits(compute_error, candidates)
            if fraction_bits is None:
                raise self._build_limit_error(compute_error)
        elif compute_error(self.build_quantizer(fraction_bits)) > machine.max_error:
            wider = range(fraction_bits + 1, FRACTION_BITS.stop)
            _warn_insufficient_width(
                machine, "fraction_bits", self.find_fraction_bits(compute_error, wider)
            )

        stream_bits: int | None = machine.stream_bits
        if machine.is_stochastic and stream_bits is None:
            stream_bits = STREAM_BITS[-1]
            for shorter in STREAM_BITS[-2::-1]:
                if compute_error(self.build_quantizer(fraction_bits, shorter)) > machine.max_error:
                    break
                stream_bits = shorter
        widths = {"fraction_bits": fraction_bits, "count_bits": count_bits}
        return machine.model_copy(update=widths | {"stream_bits": stream_bits})

    def _build_limit_error(self, compute_error: ErrorFunction) -> InputError:
        """Return the exception to raise if `compute_error` exceeds `max_error` at every width.

        Its message lists the settings that can be changed.
        """
        error = compute_error(self.build_quantizer(FRACTION_BITS[-1]))
        remedies = [f"set machine.max_error to {1.1 * error:.2g} or more"] * (error < 0.9)
        remedies += ['set machine.preset = "log"'] * self.machine.is_stochastic
        remedies += ["use fewer columns"]
        return InputError(
            f"no {self.machine.preset} machine meets machine.max_error = "
            f"{self.machine.max_error:g} on this model, even with the widest costs "
            f"(fraction_bits = {FRACTION_BITS[-1]}); {', or '.join(remedies)}"
        )


class _StreamedEvidence:
    """The cases of a run, with their exact posteriors."""

    def __init__(
        self,
        machine: MachineSection,
        iterate_batches: Callable[[], Iterable[Floats]],
        log_prior: Floats,
    ) -> None:
        self.machine, self.iterate_batches, self.log_prior = machine, iterate_batches, log_prior
        self.log_floor = exact.safe_log(np.array(machine.filter_floor)) if machine.filter else None
        sums = np.concatenate([batch.sum(axis=1) for batch in iterate_batches()])
        self.posteriors = exact.compute_posterior(
            exact.apply_prior(sums, log_prior, self.log_floor)
        )

    def sample_best_pairs(self) -> ErrorSample:
        """Return the two most probable lines of up to `CASE_COUNT` cases of the first batch."""
        batch, line_count = next(iter(self.iterate_batches()))[:CASE_COUNT], len(self.log_prior)
        log_joints = batch.sum(axis=1) + self.log_prior
        pairs = log_joints.argsort(axis=1)[:, [-1, -min(2, line_count)]]
        values = np.take_along_axis(batch, pairs[:, np.newaxis], axis=2)[:, np.newaxis]
        return ErrorSample(
            zero_impossible_pairs(values), zero_impossible_pairs(self.log_prior[pairs]), line_count
        )

    def compute_error(self, quantizer: Quantizer, count_bits: int) -> float:
        """Return the error of a core with `quantizer` and `count_bits` on all cases.

        The error is the larger of the maximum total variation and the accuracy loss divided by
        `ACCURACY_BUDGET`. The evaluation stops at the first chunk whose total variation exceeds
        `max_error`.
        """
        index_bits = min(quantizer.fraction_bits, self.machine.exponential_bits)
        max_tv = accuracy_loss = 0.0
        start = 0
        for log_joints in self._iterate_log_joints(quantizer):
            expected = self.posteriors[start : start + len(log_joints)]
            start += len(log_joints)
            actual = compute_count_posteriors(log_joints, count_bits, index_bits)
            max_tv = max(max_tv, float(exact.compute_total_variation(expected, actual).max()))
            if max_tv > self.machine.max_error:
                break
            accuracy_loss += _compute_accuracy_loss(expected, actual) / len(self.posteriors)
        return max(max_tv, accuracy_loss / ACCURACY_BUDGET)

    def _iterate_log_joints(self, quantizer: Quantizer) -> Iterator[Floats]:
        log_prior = quantizer.round_values(self.log_prior)
        sums = (
            quantizer.sum_columns(chunk)
            for batch in self.iterate_batches()
            for chunk in np.array_split(batch, min(-(-batch.size // CHUNK_CELLS), len(batch)))
        )
        if self.log_floor is None:
            yield from (chunk_sums + log_prior for chunk_sums in sums)
        else:
            log_floor = quantizer.round_values(self.log_floor)
            yield exact.apply_prior(np.concatenate(list(sums)), log_prior, log_floor)


def _compute_tie_error(sample: ErrorSample, quantizer: Quantizer, machine: MachineSection) -> float:
    """Return the maximum total variation that `quantizer` causes on the pairs in `sample`.

    Each pair is evaluated as a near tie.
    """
    log_ratios = np.diff(np.einsum("...cl->...l", sample.pair_likelihoods))[..., 0]
    errors = np.diff(quantizer.sum_columns(sample.pair_likelihoods))[..., 0] - log_ratios
    prior_errors = np.diff(quantizer.round_values(sample.pair_priors) - sample.pair_priors)
    shifts = np.abs(errors + prior_errors).max(axis=1)
    if machine.filter:
        # A filter's accumulated error resets when a line reaches the floor, by drift or diffusion.
        span = -np.log(machine.filter_floor)
        rates = np.maximum(span * np.abs(log_ratios.mean(axis=1)), log_ratios.var(axis=1))
        horizons = np.clip(span**2 / np.maximum(rates, 1e-30), *FILTER_HORIZON)
        shifts += np.abs(errors.mean(axis=1)) * horizons + errors.std(axis=1) * np.sqrt(horizons)
    return float(np.tanh(sample.error_scale * shifts.max() / 4))


def _compute_accuracy_loss(expected: Floats, actual: Floats) -> float:
    """Return the expected number of extra errors from using the argmax of `actual`.

    `expected` holds the exact posteriors. Both arrays have shape (cases, lines).
    """
    selected = expected[np.arange(len(actual)), actual.argmax(axis=1)]
    return float((expected.max(axis=1) - selected).sum())


def _get_safe_count_bits(machine: MachineSection, line_count: int) -> int:
    """Return a count width that meets `machine.max_error` for any posterior.

    The bound holds even if each of the `line_count` lines has an error of one count.
    """
    return max(ceil(log2(line_count / machine.max_error)), COUNT_BITS[0])


def _find_count_bits(posteriors: Floats, max_tv: float, min_bits: int = COUNT_BITS[0]) -> int:
    """Return the minimum count width, at least `min_bits`, that represents `posteriors`.

    The total variation of each case must not exceed `max_tv`.
    """
    bits = min_bits
    while len(posteriors) and bits < COUNT_BITS[-1]:
        tv = exact.compute_total_variation(posteriors, truncate_posteriors(posteriors, bits))
        if len(posteriors := posteriors[tv > max_tv]):
            bits += max(int(log2(tv.max() / max_tv)), 1)  # a bit at most halves the error
    return min(bits, COUNT_BITS[-1])


def _warn_insufficient_width(
    machine: MachineSection, key: str, sufficient_bits: int | None
) -> None:
    """Warn that the explicit width `key` can exceed `max_error`, and suggest `sufficient_bits`."""
    remedy = f"; {sufficient_bits} meets it" if sufficient_bits else ""
    log_warning(
        f"machine.{key} = {getattr(machine, key)} can miss machine.max_error = "
        f"{machine.max_error:g} on this model{remedy}"
    )
