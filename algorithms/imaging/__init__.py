"""Acoustic imaging by sketching, and its baseline methods.

M. Fontaine, C. Vanwynsberghe, A. Liutkus and R. Badeau, "Sketching for nearfield acoustic imaging
of heavy-tailed sources", 2017. Equation numbers are that paper's. Spectra have the shape
(bins, frames, microphones) throughout.
"""

from .dsm import PooledDsm, StackedDsm
from .grid import Grid
from .sketch import Sketch
from .spectra import Stft
from .stable import draw_mixture, draw_stable
from .steering import Measured, NearField, Steering
from .survey import Survey

__all__ = [
    "Grid",
    "Measured",
    "NearField",
    "PooledDsm",
    "Sketch",
    "StackedDsm",
    "Steering",
    "Stft",
    "Survey",
    "draw_mixture",
    "draw_stable",
]
