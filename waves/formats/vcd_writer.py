"""Writing a VCD, with a GTKWave save file beside it."""

import heapq
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from operator import itemgetter
from pathlib import Path

from vcd import VCDWriter
from vcd.gtkw import GTKWFlag, GTKWSave, make_translation_filter

from ...support.errors import InputError
from ...support.files import PathLike, write_atomically, write_files
from ...support.progress import track_progress
from ..wave import Wave

__all__ = ["check_vcd_path", "write_save_file", "write_vcd"]

# Stored save files contain this exact text.
GENERATED_MARKER = "Written by bitbayes. Once saved from GTKWave, it is yours and is left alone."
WINDOW_SIZE, NAMES_PIXELS, WAVE_PIXELS = (1500, 900), 420, 1000
ANALOG_FLAGS = GTKWFlag.analog_step | GTKWFlag.analog_fullscale


def check_vcd_path(path: PathLike) -> None:
    """Raise `InputError` if the suffix of `path` would make viewers assume another format."""
    if (suffix := Path(path).suffix.lower()) in (".gtkw", ".fst", ".ghw", ".gz"):
        raise InputError(
            f"cannot write {path}: the dump is plain VCD, so its suffix cannot be {suffix}"
        )


def write_vcd(path: PathLike, waves: Sequence[Wave], end_ps: int, comment: str = "") -> None:
    """Write `waves` to the VCD file `path` atomically, ending at time `end_ps`.

    Args:
        path: The output file.
        waves: Times are picoseconds, names include a scope, and width 0 denotes a real.
        end_ps: The final time.
        comment: The text of the `$comment` declaration.
    """
    with (
        write_atomically(path) as temp_path,
        temp_path.open("w", encoding="utf-8", newline="\n") as file,
        VCDWriter(file, "1 ps", date="", comment=comment, version="bitbayes") as writer,
    ):
        streams = []
        for wave in waves:
            scope, _, leaf = wave.name.rpartition(".")
            variable_type = "wire" if wave.width else "real"
            variable = writer.register_var(scope, leaf, variable_type, wave.width or None)
            streams.append(zip(wave.times, wave.values, repeat(variable)))
        changes = heapq.merge(*streams, key=itemgetter(0))
        change_count = sum(len(wave.times) for wave in waves)
        for time, value, variable in track_progress(changes, Path(path).name, change_count):
            writer.change(variable, time, value)
        writer.flush(end_ps)


def write_save_file(
    dump: PathLike,
    waves: Iterable[Wave],
    states: Mapping[str, Mapping[int, str]],
    view: tuple[int, int],
    marker: int = -1,
) -> None:
    """Write a GTKWave save file for `waves` beside `dump`, unless a user-saved one exists.

    Args:
        dump: The path of the VCD.
        waves: The traces, which are grouped by outermost scope.
        states: By wave name, the labels of its values.
        view: The first and last tick of the initial view.
        marker: The tick of the marker, or −1 for none.
    """
    dump = Path(dump).absolute()
    path = dump.with_suffix(".gtkw")
    if path.is_file() and GENERATED_MARKER.encode() not in path.read_bytes():
        return
    groups = defaultdict(list)
    for wave in waves:
        groups["power (mW)" if not wave.width else wave.name.partition(".")[0]].append(wave)

    text, files = io.StringIO(), {}
    save = GTKWSave(text)
    save.comment(GENERATED_MARKER)
    save.dumpfile(str(dump))
    save.savefile(str(path))
    save.size(*WINDOW_SIZE)
    save.timestart(view[0])
    # At zoom z, GTKWave draws 2 ** -z ticks in 200 pixels.
    save.zoom_markers(-math.log2(max(view[1] - view[0], 1) * 200 / WAVE_PIXELS), marker)
    save.signals_width(NAMES_PIXELS)
    save.sst_expanded(False)
    for title, members in groups.items():
        with save.group(title):
            for wave in members:
                name = f"{wave.name}[{wave.width - 1}:0]" if wave.width > 1 else wave.name
                # GTKWave shows only what follows the last dot.
                alias = (name.partition(".")[2] if wave.width else name).replace(".", "/")
                if wave.name in states:
                    filter_path = dump.with_suffix(f".{wave.name}.txt")
                    files[filter_path.name] = make_translation_filter(
                        list(states[wave.name].items()), "dec"
                    )
                    save.trace(name, alias, datafmt="dec", translate_filter_file=str(filter_path))
                elif wave.width:
                    save.trace(name, alias, datafmt="hex")
                else:
                    save.trace(name, alias, datafmt="real", extraflags=ANALOG_FLAGS)
    write_files(dump.parent, files | {path.name: text.getvalue()})
