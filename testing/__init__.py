"""Checks for machines and for users' own parts.

`bitbayes.testing.strategies` has Hypothesis strategies; only that module needs Hypothesis.
"""

from .agreement import assert_levels_agree
from .jobs import BACKPRESSURE, build_small_job

__all__ = ["BACKPRESSURE", "assert_levels_agree", "build_small_job"]
