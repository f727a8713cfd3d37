"""Liberty lookup tables and unit conversion."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.jit import jit_inline, jit_kernel
from .syntax import Group

__all__ = ["Context", "Table"]

PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15, "a": 1e-18}
UNIT = r"\+?((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)? *([munpfa]?)"  # multiplier and prefix
LOAD = "total_output_net_capacitance"
AXES = {
    "input_net_transition": 0,
    "input_transition_time": 0,
    "related_pin_transition": 0,
    LOAD: 1,
    "constrained_pin_transition": 1,
}


@dataclass(frozen=True, eq=False)
class Table:
    """A table indexed by the related pin's slew and by the load.

    In a constraint table, the second axis is the slew of the constrained pin.
    """

    slews: Floats
    loads: Floats
    values: Floats

    def __call__(self, slew: ArrayLike, load: ArrayLike = 0.0) -> Floats:
        """Return the values at `slew` and `load`, by bilinear interpolation or extrapolation."""
        points = np.empty((2, max(np.size(slew), np.size(load))))
        points[0], points[1] = slew, load
        return _interpolate_bilinear(self.slews, self.loads, self.values, points)


@jit_inline
def _locate_segment(axis: Floats, point: float) -> tuple[int, int, float]:
    """Return the end indices of the `axis` segment nearest `point`, and the fraction along it."""
    if len(axis) == 1:
        return 0, 0, 0.0
    low = 0
    while low < len(axis) - 2 and point > axis[low + 1]:
        low += 1
    return low, low + 1, (point - axis[low]) / (axis[low + 1] - axis[low])


@jit_kernel
def _interpolate_bilinear(slews: Floats, loads: Floats, values: Floats, points: Floats) -> Floats:
    results = np.empty(points.shape[1])
    for index in range(len(results)):
        top, bottom, down = _locate_segment(slews, points[0, index])
        left, right, across = _locate_segment(loads, points[1, index])
        upper = values[top, left] + across * (values[top, right] - values[top, left])
        lower = values[bottom, left] + across * (values[bottom, right] - values[bottom, left])
        results[index] = upper + down * (lower - upper)
    return results


@dataclass(frozen=True)
class Context:
    """The table templates of a `library` group, and its units in ns, pF, V and nW."""

    library: Group
    templates: dict[tuple[str, str], Group]
    ns: float
    pf: float
    volts: float
    nw: float

    @classmethod
    def from_library(cls, library: Group) -> Self:
        """Read the templates and units of `library`. Raise `InputError` if a unit is invalid."""
        stated = {"time_unit": "1ns", "voltage_unit": "1V", **library.simple}
        stated["capacitive_load_unit"] = "".join(library.lists.get("capacitive_load_unit", ()))

        def parse_unit(attribute: str, symbol: str) -> float:
            text = stated.get(attribute, "")
            match = re.fullmatch(UNIT + symbol, text.lower())
            if not match or not 0 < (multiplier := float(match[1] or 1)) < np.inf:
                raise InputError(f"{attribute} is {f'not a unit: {text!r}' if text else 'missing'}")
            return multiplier * PREFIXES[match[2]]

        templates = library.find_groups("lu_table_template", "power_lut_template")
        return cls(
            library,
            {(template.kind, template.name): template for template in templates},
            ns=parse_unit("time_unit", "s") * 1e9,
            pf=parse_unit("capacitive_load_unit", "f") * 1e12,
            volts=parse_unit("voltage_unit", "v"),
            nw=parse_unit("leakage_power_unit", "w") * 1e9,
        )

    def read_table(self, group: Group) -> Table:
        """Return the table of `group`, in ns, or in pJ for a power table.

        A variable that is not in `AXES` is fixed at its first index.
        """
        is_power = group.kind.endswith("power")
        kind = "power_lut_template" if is_power else "lu_table_template"
        template = group if group.name == "scalar" else self.templates.get((kind, group.name))
        if template is None:
            raise InputError(f"{group.kind} uses the template {group.name!r}, which is not defined")

        lists = template.lists | group.lists
        variables = [name for n in "123" if (name := template.simple.get(f"variable_{n}"))]
        indices = [_parse_numbers(lists, f"index_{n + 1}") for n in range(len(variables))]
        values = _parse_numbers(lists, "values") * (
            self.pf * self.volts**2 if is_power else self.ns
        )
        shape = [len(index) for index in indices]
        if len(values) != np.prod(shape):
            raise InputError(f"{group.kind} has {len(values)} values for a table of shape {shape}")

        axes: list[Floats] = [np.zeros(1), np.zeros(1)]
        steps = [0, 0]
        for dimension, (variable, index) in enumerate(zip(variables, indices, strict=True)):
            if (np.diff(index) <= 0).any():
                raise InputError(
                    f"index_{dimension + 1} of {group.kind} must be strictly increasing"
                )
            if variable in AXES:
                axes[AXES[variable]] = index * (self.pf if variable == LOAD else self.ns)
                steps[AXES[variable]] = int(np.prod(shape[dimension + 1 :]))
        rows, columns = (
            np.arange(len(axis)) * step for axis, step in zip(axes, steps, strict=True)
        )
        return Table(axes[0], axes[1], values[rows[:, np.newaxis] + columns])


def _parse_numbers(lists: dict[str, list[str]], attribute: str) -> Floats:
    tokens = " ".join(lists.get(attribute, ())).replace(",", " ").replace("\\", " ").split()
    try:
        numbers = np.array(tokens, float)
    except ValueError as error:
        raise InputError(f"{attribute} of a table must be numbers: {error}") from None
    if not len(numbers) or not np.isfinite(numbers).all():
        raise InputError(f"a table has no finite {attribute}")
    return numbers
