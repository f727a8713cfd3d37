"""Random sources: the words that a machine's comparators receive, cycle by cycle."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Protocol

import numpy as np

from ..support.arrays import Ints, save_array
from ..support.cache import get_cache_directory
from ..support.errors import InputError
from ..support.plugins import load_plugin

__all__ = [
    "LFSR_BITS",
    "LFSR_MASK",
    "SOBOL_INDEX_BITS",
    "HardwareRandomSource",
    "LeapingLfsr",
    "Lfsr",
    "RandomSource",
    "Sobol",
    "WordBuffer",
    "derive_sobol_shifts",
    "ideal",
    "lfsr",
    "lfsr_leap",
    "lfsr_seeds",
    "load_random_source",
    "load_sobol_directions",
    "sobol",
]

LFSR_BITS = 32
LFSR_MASK = 0x80200003  # x^32 + x^22 + x^2 + x + 1, shifting right
SOBOL_INDEX_BITS = 16
BLOCK_WORDS = 1 << 18


class RandomSource(Protocol):
    """Yields endless blocks of `bit_width`-bit words, each of shape (`stream_count`, cycles)."""

    def __call__(self, stream_count: int, bit_width: int, seed: int, /) -> Iterator[Ints]: ...


class HardwareRandomSource(ABC):
    """A random source that has a circuit. The TLM and the RTL dispatch on its type.

    Any other callable is a source without hardware, which the TLM meters as an LFSR.
    """

    @abstractmethod
    def __call__(self, stream_count: int, bit_width: int, seed: int, /) -> Iterator[Ints]:
        """Yield blocks of `bit_width`-bit words, of shape (`stream_count`, steps), for `seed`.

        The first block starts at reset.
        """


class Lfsr(HardwareRandomSource):
    """The low bits of a Galois LFSR per stream, shifted once per cycle (thesis 4.2.3)."""

    def get_shift_count(self, bit_width: int) -> int:
        """Return the number of shifts between two words of `bit_width` bits."""
        return 1

    def __call__(self, streams: int, bits: int, seed: int) -> Iterator[Ints]:
        return _generate_lfsr_words(lfsr_seeds(streams, seed), bits, self.get_shift_count(bits))


class LeapingLfsr(Lfsr):
    """The same LFSRs shifted by a whole word per cycle, so that no two words share a bit."""

    def get_shift_count(self, bit_width: int) -> int:
        return bit_width


class Sobol(HardwareRandomSource):
    """A digitally shifted Sobol sequence, with a dimension per stream and a period of 2^16."""

    def __call__(self, streams: int, bits: int, seed: int) -> Iterator[Ints]:
        shifts = derive_sobol_shifts(streams, bits, seed)[:, np.newaxis]
        head = _compute_sobol_points(streams, bits, 8) ^ shifts  # covers every short stream
        yield head
        period = _compute_sobol_points(streams, bits, SOBOL_INDEX_BITS) ^ shifts
        yield period[:, head.shape[1] :]
        while True:
            yield period


lfsr, lfsr_leap, sobol = Lfsr(), LeapingLfsr(), Sobol()


def _get_word_type(bit_width: int) -> np.dtype[np.integer]:
    return np.min_scalar_type((1 << bit_width) - 1)


def lfsr_seeds(stream_count: int, seed: int) -> Ints:
    """Return `stream_count` pseudo-random nonzero LFSR states, derived from `seed`.

    Consecutive initial states would correlate the streams.
    """
    return np.maximum(np.random.SeedSequence(seed).generate_state(stream_count), 1)


def _generate_lfsr_words(states: Ints, bit_width: int, shift_count: int) -> Iterator[Ints]:
    # The words obey the LFSR's polynomial: w[t] = w[t-1] ^ w[t-2] ^ w[t-22] ^ w[t-32]. Squaring
    # a polynomial over GF(2) doubles its exponents, so the rule holds for every 2^k-th word too.
    # That yields 2^k words per operation, and handles the even factor of `shift_count`.
    stream_count = len(states)
    leap = shift_count & -shift_count
    stride = shift_count // leap
    max_run_length = 1 << max((BLOCK_WORDS // 4 // stream_count).bit_length() - 1, 0)

    history = np.empty((LFSR_BITS, stream_count), _get_word_type(bit_width))
    for cycle in range(LFSR_BITS):
        history[cycle] = states & ((1 << bit_width) - 1)
        for _ in range(leap):
            states = (states >> 1) ^ (states & 1) * np.uint32(LFSR_MASK)
    runs = list(history[:, :, np.newaxis])  # the last 32 runs of consecutive words

    def append_runs(count: int) -> None:
        for _ in range(count):
            run = runs[-1] ^ runs[-2]
            run ^= runs[-22]
            run ^= runs[-32]
            runs.append(run)

    while runs[0].shape[1] < max_run_length:
        append_runs(LFSR_BITS)
        runs = [np.concatenate(pair, axis=1) for pair in batched(runs, 2, strict=True)]
    while True:
        append_runs(4 * stride)
        yield np.concatenate(runs[: 4 * stride], axis=1)[:, ::stride]
        del runs[: 4 * stride]


def load_sobol_directions(stream_count: int, bit_width: int) -> Ints:
    """Return the `bit_width`-bit Sobol direction numbers of `stream_count` streams.

    Entry (stream, bit) is XORed into the stream's word when that bit of the Gray-coded index
    toggles.
    """

    def write_directions(directory: Path) -> None:
        from scipy.stats import qmc

        sequence, points = qmc.Sobol(stream_count, scramble=False), []
        for bit in range(SOBOL_INDEX_BITS):  # point 2^(bit + 1) − 1 has that Gray-code bit alone
            sequence.fast_forward((2 << bit) - 1 - sequence.num_generated)
            points.append(sequence.random(1)[0])
        save_array(directory / "directions.npy", np.transpose(points))

    # Cached on disk, because importing scipy.stats takes longer than most commands do.
    key = f"{stream_count} {SOBOL_INDEX_BITS}"
    fractions = np.load(get_cache_directory("sobol", [key], write_directions) / "directions.npy")
    return np.asarray(fractions * (1 << bit_width), _get_word_type(bit_width))


@cache
def _compute_sobol_points(stream_count: int, bit_width: int, index_bits: int) -> Ints:
    points = np.zeros((stream_count, 1), _get_word_type(bit_width))
    for direction in load_sobol_directions(stream_count, bit_width).T[:index_bits]:
        points = np.hstack([points, points[:, ::-1] ^ direction[:, np.newaxis]])
    return points


def derive_sobol_shifts(stream_count: int, bit_width: int, seed: int) -> Ints:
    """Return `stream_count` digital shifts of `bit_width` bits, derived from `seed`.

    A stream's shift is also its first word.
    """
    shifts = lfsr_seeds(stream_count, seed) >> (LFSR_BITS - bit_width)
    return shifts.astype(_get_word_type(bit_width))


def ideal(streams: int, bits: int, seed: int) -> Iterator[Ints]:
    """Yield blocks of independent uniform words of `bits` bits, with `streams` rows, from `seed`.

    This source is a baseline, and has no hardware.
    """
    generator = np.random.default_rng(seed)
    shape = (streams, max(BLOCK_WORDS // streams, 1))
    while True:
        yield generator.integers(1 << bits, size=shape, dtype=_get_word_type(bits).type)


def load_random_source(name: str) -> RandomSource:
    """Return the source that is registered as `name` in `bitbayes.random_sources`.

    The entry is a source, or a subclass of `HardwareRandomSource`, which is instantiated.
    """
    entry = load_plugin("random_sources", name, key="machine.rng", noun="random source")
    is_class = isinstance(entry, type) and issubclass(entry, HardwareRandomSource)
    source: RandomSource = entry() if is_class else entry
    return source


class WordBuffer:
    """Buffers a random source's words, so that they can be read before they are consumed."""

    def __init__(self, source: RandomSource, stream_count: int, bit_width: int, seed: int) -> None:
        self._blocks = source(stream_count, bit_width, seed)
        self._bit_width = bit_width
        self._words: Ints = np.empty((stream_count, 0), _get_word_type(bit_width))
        self._offset = 0

    def get_window(self, cycle_count: int) -> tuple[Ints, int]:
        """Return a contiguous array with at least `cycle_count` unread words, and their offset."""
        if self._words.shape[1] - self._offset < cycle_count:
            blocks = [self._words[:, self._offset :]]
            word_count = blocks[0].shape[1]
            while word_count < cycle_count:
                blocks.append(self._read_block())
                word_count += blocks[-1].shape[1]
            self._words, self._offset = np.ascontiguousarray(np.concatenate(blocks, axis=1)), 0
        return self._words, self._offset

    def peek_words(self, cycle_count: int) -> Ints:
        """Return the next words, of shape (streams, `cycle_count`), without consuming them."""
        words, offset = self.get_window(cycle_count)
        return words[:, offset : offset + cycle_count]

    def consume_words(self, cycle_count: int) -> None:
        """Consume `cycle_count` words per stream, as returned by `peek_words` or `get_window`."""
        self._offset += cycle_count

    def _read_block(self) -> Ints:
        block = np.asarray(next(self._blocks, ()))
        stream_count, word_type = len(self._words), self._words.dtype
        if block.ndim != 2 or len(block) != stream_count or not block.size:
            raise InputError(
                f"a random source must yield blocks of shape ({stream_count}, clocks) for ever, "
                f"not {block.shape}"
            )
        cannot_overflow = block.dtype == word_type and self._bit_width == 8 * word_type.itemsize
        if not cannot_overflow and (
            block.dtype.kind not in "iu" or block.min() < 0 or block.max() >= 1 << self._bit_width
        ):
            raise InputError(
                f"a random source must yield integers of {self._bit_width} bits; got "
                f"{block.dtype} values from {block.min()} to {block.max()}"
            )
        return block.astype(word_type, copy=False)
