"""The process, voltage and temperature at which a library was characterised."""

from typing import NamedTuple

from ...support.errors import InputError
from .syntax import Group

__all__ = ["Corner", "read_corner"]


class Corner(NamedTuple):
    """A process, voltage and temperature corner."""

    volts: float
    celsius: float
    process: float

    def __str__(self) -> str:
        process = f", process {self.process:g}" if self.process != 1 else ""
        return f"{self.volts:g} V, {self.celsius:g} C{process}"


def read_corner(library: Group, voltage_unit: float) -> Corner:
    """Return the corner of `library`, whose voltages are multiples of `voltage_unit` volts."""
    voltage = _read_condition(library, "voltage")
    if voltage is None:
        voltage = _read_supply_voltage(library)
    temperature = _read_condition(library, "temperature")
    if temperature is None:
        raise InputError(
            f"library {library.name} has no nom_temperature, and no temperature in "
            "operating_conditions"
        )
    process = _read_condition(library, "process")
    return Corner(voltage * voltage_unit, temperature, 1.0 if process is None else process)


def _read_condition(library: Group, attribute: str) -> float | None:
    """Return the operating condition `attribute` of `library`, or None if it is not stated.

    The precedence is the default `operating_conditions`, `nom_*`, then any `operating_conditions`.
    """
    groups = [
        group for group in library.find_groups("operating_conditions") if attribute in group.simple
    ]
    for group in groups:
        if group.name == library.simple.get("default_operating_conditions"):
            return group.get_number(attribute)
    if f"nom_{attribute}" in library.simple:
        return library.get_number(f"nom_{attribute}")
    values = {group.get_number(attribute) for group in groups}
    if len(values) > 1:
        raise InputError(
            f"the operating_conditions {', '.join(group.name for group in groups)} differ in "
            f"{attribute}; select one with default_operating_conditions"
        )
    return next(iter(values), None)


def _read_supply_voltage(library: Group) -> float:
    """Return the `voltage_map` entry of the cells' primary power rail, or of the only supply."""
    items = library.lists.get("voltage_map", [])
    rails = Group("voltage_map", [], dict(zip(items[::2], items[1::2], strict=False)))
    primary_rails = rails.simple.keys() & {
        pin.simple.get("voltage_name", "")
        for cell in library.find_groups("cell")
        for pin in cell.find_groups("pg_pin")
        if pin.simple.get("pg_type") == "primary_power"
    }
    voltages = {rails.get_number(name) for name in primary_rails or rails.simple}
    supplies = sorted(voltage for voltage in voltages if voltage > 0)
    if len(supplies) != 1:
        raise InputError(
            f"library {library.name} has no nom_voltage, no voltage in operating_conditions, and "
            + (f"several supplies in voltage_map: {supplies}" if supplies else "no voltage_map")
        )
    return supplies[0]
