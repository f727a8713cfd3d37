"""`scene`: a simulated recording with its microphones and its ground truth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..applications import load_application
from ..design import DesignLike, Settings, load_design
from ..inputs.audio.scene_files import RECORDING_FILE, write_scene
from ..inputs.scenes import Scene
from ..support.files import PathLike, check_outputs

__all__ = ["SceneResult", "scene"]


@dataclass(frozen=True, eq=False)
class SceneResult:
    """The simulated scene, and the names of the files written to the output directory."""

    scene: Scene
    files: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `bitbayes scene --json`."""
        rows = zip(self.scene.positions.tolist(), self.scene.azimuths_deg.tolist(), strict=True)
        sources = [{"x": x, "y": y, "z": z, "azimuth_deg": deg} for (x, y, z), deg in rows]
        return {"files": self.files, "sample_rate_hz": self.scene.rate, "sources": sources}


def scene(
    design: DesignLike = "ipd", settings: Settings = (), *, output: PathLike | None = None
) -> SceneResult:
    """Simulate the room of `design`, and write the scene to the directory `output`, if given.

    The files are `recording.wav`, `mics.csv`, `truth.csv`, and `truth_N.wav` for each source.
    """
    resolved = load_design(design, settings)
    if output is not None:
        check_outputs([Path(output, RECORDING_FILE)])  # fail before the slow simulation
    simulated = load_application(resolved.model.kind).simulate_scene(resolved)
    files = [] if output is None else write_scene(simulated, output, resolved.list_files())
    return SceneResult(simulated, files)
