"""String values in a VCD: GTKWave's extension, with C escapes for whitespace."""

import re

__all__ = ["format_string", "unescape_string"]

ESCAPE_PATTERN = re.compile(rb"\\(?:([0-3][0-7][0-7])|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
CONTROL_CHARACTERS = bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v")


def format_string(value: str) -> str:
    """Return the VCD token for `value`, including its `s` prefix."""
    return "s" + re.sub(r"[\x00-\x20\\]", lambda match: f"\\{ord(match[0]):03o}", value)


def unescape_string(escaped: bytes) -> str:
    """Return the string in `escaped`, a VCD token without its `s` prefix."""
    return ESCAPE_PATTERN.sub(_decode_escape, escaped).decode(errors="replace")


def _decode_escape(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, letter = escape.groups()
    if letter:
        return letter.translate(CONTROL_CHARACTERS)
    return bytes([int(octal, 8) if octal else int(hexadecimal, 16)])
