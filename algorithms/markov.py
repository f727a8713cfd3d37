"""Floating-point Markov-chain samplers (thesis 3.3), and a chain's stationary distribution.

A `target` is an array of weights, which need not sum to 1. These samplers are references for the
sampling machine.
"""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.errors import InputError

__all__ = ["estimate_distribution", "gibbs", "metropolis", "metropolis_hastings", "stationary"]


def metropolis(target: Floats, steps: int, generator: np.random.Generator) -> Ints:
    """Sample `target` with uniform proposals, and return the state after each of `steps` steps.

    This is the Metropolis algorithm (thesis 3.3.6). `generator` supplies the random numbers.
    """
    uniform = np.broadcast_to(1 / len(target), (len(target), len(target)))
    return metropolis_hastings(target, uniform, steps, generator)


def metropolis_hastings(
    target: Floats, proposal: Floats, steps: int, generator: np.random.Generator
) -> Ints:
    """Sample `target` with `proposal`, and return the state after each of `steps` steps.

    This is the Metropolis-Hastings algorithm (thesis 3.3.7). Row x of `proposal` is the
    distribution of the candidate in state x. `generator` supplies the random numbers.
    """
    states, state = np.empty(steps, np.int64), int(target.argmax())
    for step, (uniform, acceptance) in enumerate(generator.random((steps, 2))):
        candidate = _draw_index(proposal[state], uniform)
        forward, backward = (
            target[state] * proposal[state, candidate],
            target[candidate] * proposal[candidate, state],
        )
        states[step] = state = candidate if acceptance * forward < backward else state
    return states


def gibbs(target: Floats, sweeps: int, generator: np.random.Generator) -> Ints:
    """Run `sweeps` Gibbs sweeps over `target`, which has one axis per variable (thesis 3.3.9).

    `generator` supplies the random numbers.

    Returns:
        The state after each sweep, of shape (`sweeps`, `target.ndim`).
    """
    states = np.empty((sweeps, target.ndim), np.int64)
    state = [int(index) for index in np.unravel_index(target.argmax(), target.shape)]
    for sweep, uniforms in enumerate(generator.random(states.shape)):
        for axis, uniform in enumerate(uniforms):
            others = (*state[:axis], *state[axis + 1 :])
            state[axis] = _draw_index(np.moveaxis(target, axis, -1)[others], uniform)
        states[sweep] = state
    return states


def stationary(transitions: Floats) -> Floats:
    """Return the distribution P with P M = P for the matrix M = `transitions` (3.3.3).

    Row x of `transitions` is the distribution of the state that follows x.

    Raises:
        InputError: `transitions` is not a stochastic matrix, or P is not unique.
    """
    state_count = len(transitions)
    if transitions.shape != (state_count, state_count) or not np.allclose(
        transitions.sum(axis=1), 1
    ):
        raise InputError(
            "transitions must be a square matrix in which each row sums to 1; "
            f"got shape {transitions.shape} and row sums {transitions.sum(axis=-1)}"
        )
    balance = np.vstack([transitions.T - np.eye(state_count), np.ones(state_count)])
    distribution, _, rank, _ = np.linalg.lstsq(balance, np.append(np.zeros(state_count), 1.0))
    if rank < state_count:
        raise InputError("transitions has more than one stationary distribution")
    return np.asarray(distribution)


def estimate_distribution(states: Ints, shape: tuple[int, ...]) -> Floats:
    """Return the relative frequency of each state in `states`, as an array of `shape`."""
    cells = np.ravel_multi_index(tuple(states.reshape(len(states), -1).T), shape)
    return (np.bincount(cells, minlength=np.prod(shape)) / len(states)).reshape(shape)


def _draw_index(weights: Floats, uniform: float) -> int:
    cumulative = weights.cumsum()
    return int(cumulative.searchsorted(uniform * cumulative[-1], "right"))
