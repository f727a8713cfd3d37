"""Export of a simulated scene as WAV and CSV files."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile

from ...support.files import PathLike, check_outputs, write_atomically
from ..scenes import Scene

__all__ = ["RECORDING_FILE", "write_scene"]

RECORDING_FILE = "recording.wav"
PEAK_LEVEL = 0.9  # of full scale


def write_scene(scene: Scene, directory: PathLike, inputs: Iterable[PathLike]) -> list[str]:
    """Write the files of `scene` to `directory` atomically, and return their names.

    Raises:
        InputError: An output file would overwrite one of `inputs`.
    """
    audio = {RECORDING_FILE: scene.samples}
    audio |= {f"truth_{number}.wav": signal for number, signal in enumerate(scene.signals, 1)}
    tables = {
        "mics.csv": ("x,y,z", scene.microphones),
        "truth.csv": ("x,y,z,azimuth_deg", np.column_stack([scene.positions, scene.azimuths_deg])),
    }
    paths = {name: Path(directory, name) for name in [*audio, *tables]}
    check_outputs(list(paths.values()), list(inputs))
    with ExitStack() as stack:
        temp_paths = {name: stack.enter_context(write_atomically(paths[name])) for name in paths}
        for name, samples in audio.items():
            scaled = samples * (PEAK_LEVEL / (np.abs(samples).max() or 1.0))
            soundfile.write(temp_paths[name], scaled, scene.rate, "PCM_24")
        for name, (header, rows) in tables.items():
            np.savetxt(temp_paths[name], rows, "%.6f", ",", header=header, comments="")
    return list(paths)
