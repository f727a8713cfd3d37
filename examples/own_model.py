"""A likelihood model and a random source of your own, with no change to bitbayes.

Eight Geiger counters stand along a corridor. Where is the radioactive source?
"""

import numpy as np
from scipy.stats import poisson

from bitbayes import flows

POSITIONS = np.linspace(0, 10, 32)  # metres; a line of the machine each
COUNTERS = np.linspace(0, 10, 8)  # a column each


class Geiger:
    """A model is a `prior` and `log_likelihoods`."""

    prior = np.ones(len(POSITIONS))
    rates = 0.5 + 6 / (1 + (COUNTERS[:, np.newaxis] - POSITIONS) ** 2)

    def log_likelihoods(self, clicks):
        """Return shape (cases, columns, lines), for `clicks` of shape (cases, columns)."""
        return poisson.logpmf(clicks[:, :, np.newaxis], self.rates)


def generate_weyl_words(stream_count, bit_width, seed):
    """Yield blocks of words, a row per stream, by adding an irrational step modulo 1."""
    generator = np.random.default_rng(seed)
    steps = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31])[:stream_count, np.newaxis] % 1
    phases = generator.random((stream_count, 1))
    while True:
        block = (phases + steps * np.arange(1, 4097)) % 1
        phases = block[:, -1:]
        yield (block * (1 << bit_width)).astype(np.int64)


generator = np.random.default_rng(0)
clicks = generator.poisson(Geiger.rates.T[generator.integers(len(POSITIONS), size=200)])

for name, source in {"the thesis's LFSR": None, "a Weyl sequence": generate_weyl_words}.items():
    result = flows.run(
        settings={"machine.preset": "thesis"},
        model=Geiger(),
        observations=clicks,
        random_source=source,
    )
    print(f"{name}: median TV {np.median(result.tv):.3f} from the exact posterior")
