"""Cell libraries in the Liberty format."""

from .cells import Cell, Pin
from .library import Library, load_library
from .macros import Sram
from .tables import Table

__all__ = ["Cell", "Library", "Pin", "Sram", "Table", "load_library"]
