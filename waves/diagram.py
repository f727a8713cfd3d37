"""A timing diagram, with its text and JSON forms."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .timeline import Timeline, format_value
from .times import format_time
from .wave import Value, Wave, to_json_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["Diagram"]

DENSE_GLYPH = "▒"
LEVEL_GLYPHS: dict[Value | None, str] = {0: "▁", 1: "▔", None: DENSE_GLYPH}
MIN_PLOT_COLUMNS, MAX_NAME_COLUMNS = 20, 48  # characters


@dataclass(frozen=True, eq=False)
class Diagram(Timeline):
    """The result of `waves show`."""

    truncated: bool = False
    notes: list[str] = field(default_factory=list)

    def format_text(self, column_count: int = 100) -> str:
        """Return the diagram as text for a terminal that is `column_count` characters wide."""
        name_columns = min(max(len(wave.name) for wave in self.waves), MAX_NAME_COLUMNS)
        plot_columns = max(column_count - name_columns - 2, MIN_PLOT_COLUMNS)
        first, last = (format_time(tick * self.tick) for tick in (self.start, self.end))
        lines = [f"{'':{name_columns}}  {first} {last:>{max(plot_columns - len(first) - 1, 0)}}"]
        for wave in self.waves:
            name = (
                wave.name if len(wave.name) <= name_columns else f"{wave.name}\n{'':{name_columns}}"
            )
            lines.append(f"{name:{name_columns}}  {self._format_row(wave, plot_columns)}".rstrip())
        if any(DENSE_GLYPH in line for line in lines):
            lines.append(
                f"\n{DENSE_GLYPH} changes are too dense to show; zoom in with --from and --to"
            )
        return "\n".join(lines)

    def _format_row(self, wave: Wave, plot_columns: int) -> str:
        row = ""
        for _, end, value in self.iter_segments(wave, plot_columns):
            column_count = (end - self.start) * plot_columns // (self.end - self.start) - len(row)
            column_count = max(
                column_count, value is None
            )  # the shortest glitch still gets a character
            if value is None or wave.width == 1:
                row += LEVEL_GLYPHS.get(value, str(value)) * column_count
            elif len(text := f"│{format_value(value, wave.width)}") <= column_count:
                row += text.ljust(column_count)
            else:
                row += f"{text[: column_count - 1]}…" if column_count > 1 else text[:column_count]
        return row[:plot_columns]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the diagram on `ax`, or on new axes if `ax` is None, and return the axes."""
        from .plot import draw_diagram

        return draw_diagram(self, ax)

    def to_dict(self) -> dict[str, Any]:
        """Return the diagram as the dictionary that `bitbayes waves show --json` prints."""
        signals = {
            wave.name: {
                "times_s": [float(time * self.tick) for time in wave.times],
                "values": list(map(to_json_value, wave.values)),
            }
            for wave in self.waves
        }
        span = {"from_s": float(self.start * self.tick), "to_s": float(self.end * self.tick)}
        return {"signals": signals, **span, "truncated": self.truncated, "notes": self.notes}
