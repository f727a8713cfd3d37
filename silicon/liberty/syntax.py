"""A parser for the Liberty syntax: nested groups of attributes."""

import math
import re
from dataclasses import dataclass, field

from ...support.errors import InputError

__all__ = ["INCLUDE", "Group", "parse_liberty"]

# Repetitions are atomic groups, (?>(...)*), so that malformed input cannot cause backtracking.
_COMMENT = r"/\*.*?\*/|//[^\n]*+"
_GAP = rf"(?>(?:[\s;\\]++|{_COMMENT})*)"
_QUOTED = r'"(?>(?:[^"]++|(?<=\\)")*)"'
GAP = re.compile(_GAP, re.DOTALL)
# Foundry files omit some semicolons, so a newline also terminates a simple attribute.
STATEMENT = re.compile(
    rf"""(?: (?P<close>\}})
    | (?P<name>[\w.]++) [\s\\]*+
      (?: : [\s\\]*+ (?P<value>{_QUOTED} | (?>(?:[^;\n"{{}}/]++|/(?![*/]))+))
      | \( (?P<arguments>(?>(?:{_QUOTED} | [^"(){{}}/]++ | {_COMMENT} | /)*))
        \) {_GAP} (?P<open>\{{)? )
    ) {_GAP}""",
    re.DOTALL | re.VERBOSE,
)
ARGUMENT = re.compile(rf'({_QUOTED})|{_COMMENT}|([^\s,"\\]+)', re.DOTALL)
CONTINUATION = re.compile(r"\\[ \t]*\n")
# Comments and strings are matched so that an `include_file` inside them is skipped.
INCLUDE = re.compile(
    rf'{_COMMENT}|{_QUOTED}|\binclude_file\s*\(\s*"?(?P<name>[^"()]+?)"?\s*\)', re.DOTALL
)


@dataclass
class Group:
    """A Liberty group, `kind (names) { ... }`.

    `simple` holds the simple attributes, `name : value`, and `lists` the complex ones, `name
    (...)`.
    """

    kind: str
    names: list[str]
    simple: dict[str, str] = field(default_factory=dict)
    lists: dict[str, list[str]] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    def find_groups(self, *kinds: str) -> list[Group]:
        """Return the direct subgroups whose kind is one of `kinds`."""
        return [group for group in self.groups if group.kind in kinds]

    @property
    def flags(self) -> frozenset[str]:
        """The attributes that are true, such as `dont_use`."""
        return frozenset(key for key, value in self.simple.items() if value.lower() == "true")

    def get_number(self, attribute: str, default: float | None = None) -> float:
        """Return the simple `attribute` as a float, or `default` if it is absent.

        Raise `InputError` if it is not a finite number, or is absent and `default` is None.
        """
        if attribute not in self.simple:
            if default is None:
                raise InputError(f"{self.kind} {self.name} has no {attribute}")
            return default
        try:
            if math.isfinite(value := float(self.simple[attribute])):
                return value
        except ValueError:
            pass
        raise InputError(f"{attribute} must be a number, not {self.simple[attribute][:40]!r}")


def parse_liberty(text: str) -> list[Group]:
    """Return the top-level groups of `text`. Raise `InputError` on a syntax error."""
    stack = [Group("file", [])]
    position = gap.end() if (gap := GAP.match(text)) else 0
    while statement := STATEMENT.match(text, position):
        closes, name, value, arguments, opens = statement.groups()
        if closes:
            if len(stack) == 1:
                break
            stack.pop()
        elif value is not None:
            stack[-1].simple[name] = CONTINUATION.sub("", value).replace('\\"', "").strip('" \t')
        else:
            words = ARGUMENT.findall(arguments)
            items = [bare or quoted[1:-1] for quoted, bare in words if quoted or bare]
            if opens:
                stack[-1].groups.append(group := Group(name, items))
                stack.append(group)
            elif name == "voltage_map":  # one statement per rail: the pairs are concatenated
                stack[-1].lists.setdefault(name, []).extend(items)
            else:
                stack[-1].lists[name] = items
        position = statement.end()

    if len(stack) > 1 and text.find("}", position) < 0:
        inside = ", ".join(f"{group.kind} {group.name}".strip() for group in stack[1:4])
        raise InputError(f"it is truncated: it ends inside {inside}")
    if position < len(text):
        line, excerpt = text.count("\n", 0, position) + 1, text[position : position + 40]
        raise InputError(f"line {line} is not Liberty: {excerpt.splitlines()[0]!r}")
    return stack[0].groups
