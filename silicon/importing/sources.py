"""The user's source files, copied under generated names so that no path reaches a tool's script."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...support.errors import InputError, ToolError
from ...support.files import PathLike, read_decompressed

__all__ = ["Sources"]

VHDL_SUFFIXES = (".vhd", ".vhdl", ".vho")
SYSTEMVERILOG_SUFFIXES = (".sv", ".svh")
GENERATED_NAME = re.compile(r"source_\d+\.\w+")
# The argument of `include or $readmem, or a string with the suffix of a memory image.
FILE_REFERENCE = re.compile(
    r'(`include\s*|\$readmem[bh]\s*\(\s*|(?="[^"\n]*\.(?:hex|mem|bin|dat|txt|mif)"))"([^"\n]+)"'
)


class Sources:
    """The text of the source files `paths`, and of the files that they include or read.

    A referenced file is searched for beside the file that names it, then beside each of `paths`,
    then in the working directory.

    Attributes:
        texts: The text of every file, by generated name.
        vhdl: The generated names of the VHDL files among `paths`.
        verilog: Those of the other files among `paths`.
    """

    def __init__(self, paths: Sequence[PathLike]) -> None:
        if not paths:
            raise InputError("--hdl needs at least one file; got none")
        self.texts: dict[str, str] = {}
        self._paths: dict[str, Path] = {}
        self._names: dict[Path, str] = {}
        self._directories = [*(Path(path).parent for path in paths), Path()]
        names = list(dict.fromkeys(self._add_file(Path(path)) for path in paths))
        self.vhdl = [name for name in names if name.endswith(".vhd")]
        self.verilog = [name for name in names if name not in self.vhdl]

    @contextmanager
    def wrap_tool_errors(self, action: str) -> Iterator[None]:
        """Convert a `ToolError` to an `InputError` with the tool's errors and the user's paths."""
        try:
            yield
        except ToolError as error:
            lines = str(error).splitlines()[1:]
            errors = [line for line in lines if re.search(r"ERROR|error:|:\d+:\d+: ", line)]
            message = GENERATED_NAME.sub(
                lambda match: str(self._paths.get(match[0], match[0])),
                "\n".join((errors or lines)[:3]) or str(error),
            )
            raise InputError(f"cannot {action}: {message}") from None

    def _add_file(self, path: Path) -> str:
        """Add `path` and the files that it references, and return its generated name."""
        if (resolved := path.resolve()) in self._names:
            return self._names[resolved]
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        is_vhdl, is_systemverilog = suffix in VHDL_SUFFIXES, suffix in SYSTEMVERILOG_SUFFIXES
        name = (
            f"source_{len(self._names)}.{'vhd' if is_vhdl else 'sv' if is_systemverilog else 'v'}"
        )
        self._names[resolved], self._paths[name] = name, path

        def replace_reference(match: re.Match[str]) -> str:
            candidates = (directory / match[2] for directory in (path.parent, *self._directories))
            target = next(filter(Path.is_file, candidates), None)
            return f'{match[1]}"{self._add_file(target)}"' if target else match[0]

        text = read_decompressed(path).decode("utf-8-sig", errors="replace")
        if "\0" in text:
            raise InputError(f"{path} is not HDL text in ASCII or UTF-8; it has a NUL byte")
        self.texts[name] = FILE_REFERENCE.sub(
            replace_reference, "\n".join(text.splitlines()) + "\n"
        )
        return name
