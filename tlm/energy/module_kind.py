"""The declaration of a kind of module: the events that it counts and the items that take area."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from ...support.errors import InputError

__all__ = ["GATED_SUFFIX", "ModuleKind"]

GATED_SUFFIX = "_gated"  # of a kind's key in a technology file, for its clock-gated variant


@dataclass(frozen=True)
class ModuleKind:
    """A class of modules that share energy and area coefficients.

    Flip-flops, clock gates and `bit_writes` belong to every kind and are not declared.

    Args:
        name: The key of its coefficients under `kinds` in a technology file.
        probes: The RTL signals whose toggles are counted, each as the event of the same name.
        events: The other events that cost switching energy, such as `"partial_products"`.
        inventory: The items of combinational logic that take area, such as `"adder_bits"`.

    Raises:
        InputError: If `name` ends in `_gated`, or a sequence of names is given as one string.
    """

    name: str
    _: KW_ONLY
    probes: Sequence[str] = ()
    events: Sequence[str] = ()
    inventory: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.name.endswith(GATED_SUFFIX):
            raise InputError(
                f"module kind {self.name!r} must not end in {GATED_SUFFIX!r}: that suffix is "
                "reserved for the clock-gated variant of a kind"
            )
        for field in ("probes", "events", "inventory"):
            if isinstance(names := getattr(self, field), str):
                raise InputError(
                    f"`{field}` of module kind {self.name!r} must be a list of names, not {names!r}"
                )
            object.__setattr__(self, field, tuple(names))
