"""The top-level structure of the localiser with its front end (thesis figure 6.21)."""

from ....algorithms.blueprints.front_end.system import FrontEnd
from ...bundles import declare_host_ports
from ...circuit import Structure
from .. import build_part, register_part
from .fourier import build_fourier_stage
from .phases import build_phase_stage


@register_part(FrontEnd)
def build_localiser(blueprint: FrontEnd) -> Structure:
    """Return a structure that connects the front end `blueprint` to its source, core and sink."""
    top = Structure(
        "localiser",
        "From microphone samples to a posterior: a Fourier stage, a phase stage, and a Bayesian "
        "machine.",
        declare_host_ports(blueprint),
    )
    top.add("fourier", build_fourier_stage(blueprint))
    top.add("phases", build_phase_stage(blueprint))
    top.add("source", build_part(blueprint.machine.source), evidence="slices")
    top.add("core", build_part(blueprint.machine.core))
    top.add("sink", build_part(blueprint.machine.sink))
    return top
