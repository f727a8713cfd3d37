"""Cycle detection and longest paths in a directed graph with edges from `tails` to `heads`."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..support.arrays import Bools, Ints
from ..support.jit import jit_kernel

__all__ = ["compute_depths", "find_cycles"]


def find_cycles(node_count: int, tails: Ints, heads: Ints) -> tuple[Ints, Bools]:
    """Return each node's strongly connected component, and whether the node is on a cycle."""
    graph = coo_array((np.ones(len(tails)), (tails, heads)), shape=(node_count, node_count))
    _, labels = connected_components(graph, connection="strong")
    looped = np.bincount(labels)[labels] > 1
    looped[tails[tails == heads]] = True
    return labels.astype(np.int64), looped


def compute_depths(node_count: int, tails: Ints, heads: Ints, lengths: Ints | None = None) -> Ints:
    """Return the length of the longest path to each node of an acyclic graph.

    `lengths` has the length of each edge, which is 1 by default.
    """
    steps = np.ones(len(tails), np.int64) if lengths is None else lengths.astype(np.int64)
    depths = np.zeros(node_count, np.int64)
    while _relax_edges(depths, tails, heads, steps):
        pass
    return depths


@jit_kernel
def _relax_edges(depths: Ints, tails: Ints, heads: Ints, lengths: Ints) -> bool:
    """Relax every edge once, updating `depths` in place. Return whether any depth increased."""
    has_changed = False
    for edge in range(len(tails)):
        depth = depths[tails[edge]] + lengths[edge]
        has_changed |= depth > depths[heads[edge]]
        depths[heads[edge]] = max(depths[heads[edge]], depth)
    return has_changed
