"""Waves whose times are clock cycles: writing them to a dump, and selecting bits for a plot."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..support.files import PathLike
from .formats.vcd_writer import write_save_file, write_vcd
from .wave import Wave

__all__ = ["ClockedWaves"]

MAX_ROW_BITS = 24  # the widest value whose label fits in one cycle of a plot


@dataclass(frozen=True)
class ClockedWaves:
    """The waves of one run of `cycle_count` cycles, with times in cycles."""

    waves: list[Wave]
    cycle_count: int

    def write_dump(
        self,
        path: PathLike,
        period_ps: int,
        *,
        clock_name: str | None,
        comment: str,
        state_names: Mapping[str, Mapping[int, str]],
        view: tuple[int, int],
        marker: int | None = None,
    ) -> None:
        """Write the waves to the VCD file `path`, and write a GTKWave save file beside it.

        Cycle c starts at time `c * period_ps`.

        Args:
            path: The VCD file.
            period_ps: The clock period.
            clock_name: The name of a clock signal to add, rising as each cycle starts, or None.
            comment: The text of the `$comment` declaration.
            state_names: By signal name, the labels that GTKWave shows for its values.
            view: The first and last cycle that GTKWave shows on opening.
            marker: The cycle of GTKWave's marker, if any.
        """
        waves = [
            replace(wave, times=[cycle * period_ps for cycle in wave.times]) for wave in self.waves
        ]
        if clock_name is not None:
            edges = range(2 * self.cycle_count + 1)
            times = [edge * period_ps // 2 for edge in edges]
            waves.insert(0, Wave(clock_name, 1, times, [1 - edge % 2 for edge in edges]))
        end_ps = max(self.cycle_count * period_ps, *(wave.times[-1] for wave in waves))
        write_vcd(path, waves, end_ps, comment)
        view_ps = view[0] * period_ps, view[1] * period_ps
        marker_ps = -1 if marker is None else marker * period_ps
        write_save_file(path, waves, state_names, view_ps, marker_ps)

    def make_plot_row(self, wave: Wave, label: str, bit_index: int = 0) -> Wave:
        """Return `wave` as a plot row, with `label` appended to its name.

        Its value is unknown after the last cycle. A wave wider than `MAX_ROW_BITS` is reduced to
        the slice that contains `bit_index`.
        """
        low = bit_index // MAX_ROW_BITS * MAX_ROW_BITS
        width = min(wave.width - low, MAX_ROW_BITS)
        bit_range = f"[{low + width - 1}:{low}]" if width < wave.width else ""
        row = Wave(f"{wave.name}{bit_range} ({label})", width)
        for time, value in zip([*wave.times, self.cycle_count], [*wave.values, "x"], strict=True):
            sliced = value >> low & (1 << width) - 1 if isinstance(value, int) else "x" * width
            if row.values[-1:] != [sliced]:
                row.times.append(time)
                row.values.append(sliced)
        return row
