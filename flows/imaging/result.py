"""The result of `image`."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ...algorithms.imaging.imager import AcousticMap
from ...support.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

__all__ = ["ImageResult"]


@dataclass(frozen=True, eq=False)
class ImageResult(AcousticMap):
    """An acoustic map, with its grid coordinates and microphone positions in metres."""

    x: Floats
    y: Floats
    height: float
    method: str
    microphones: Floats

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `bitbayes image --json` prints."""
        return {
            "x": self.x.tolist(),
            "y": self.y.tolist(),
            "height": self.height,
            "map": self.map.tolist(),
            "map_exponent": self.map_exponent,
            "sources": [asdict(source) for source in self.sources],
            "method": self.method,
            "band_hz": self.band_hz and list(self.band_hz),
            "bins": len(self.frequencies_hz),
            "warnings": list(self.warnings),
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a table with one row per source."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.sources), columns=["x", "y", "level_db"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the map in dB, the sources and the microphones on `ax`, or on new axes."""
        from ...reports.imaging import draw_acoustic_map
        from ...support.plots import get_axes

        return draw_acoustic_map(get_axes(ax), self, self.x, self.y, self.microphones, self.method)
