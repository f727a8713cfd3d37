"""The Boolean expressions of Liberty's `function` and `when` attributes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from ...support.arrays import Bools
from ...support.errors import InputError

__all__ = ["Expression", "enumerate_states", "parse_expression"]

TOKEN = re.compile(r"[\w.]+(?:\[\d+\])?|\S")
OPERATOR_ALIASES = {"|": "+", "&": "*"}
BINARY_OPERATORS = {
    "+": np.logical_or,
    "*": np.logical_and,
    "^": np.logical_xor,
}  # by rising precedence
MAX_DEPTH = 50


@dataclass(frozen=True)
class Expression:
    """An operator (`+`, `*`, `^` or `!`) with its operands, or else a name, `0` or `1`."""

    symbol: str
    operands: tuple[Expression, ...] = ()

    @property
    def names(self) -> set[str]:
        """The variable names in the expression."""
        if self.operands:
            return set().union(*(operand.names for operand in self.operands))
        return {self.symbol} - {"0", "1"}

    def __call__(self, values: Mapping[str, Bools | bool]) -> Bools:
        """Evaluate the expression element-wise, with variable levels from `values`."""
        if not self.operands:
            return np.asarray(values[self.symbol] if self.names else self.symbol == "1")
        operands = [operand(values) for operand in self.operands]
        return (
            ~operands[0] if self.symbol == "!" else reduce(BINARY_OPERATORS[self.symbol], operands)
        )


def enumerate_states(names: Sequence[str]) -> dict[str, Bools]:
    """Return the truth table column of each of `names`; the first name alternates fastest."""
    rows = np.arange(1 << len(names))
    return {name: rows >> index & 1 == 1 for index, name in enumerate(names)}


@cache
def parse_expression(text: str) -> Expression:
    """Parse the Liberty expression `text`. Raise `InputError` if it is malformed."""
    tokens = ["", *(OPERATOR_ALIASES.get(token, token) for token in reversed(TOKEN.findall(text)))]
    malformed = InputError(f"{text[:60]!r} is not a Boolean expression")

    def accept_token(symbol: str) -> bool:
        if is_match := tokens[-1] == symbol:
            tokens.pop()
        return is_match

    def is_at_name() -> bool:
        return tokens[-1][:1].isalnum() or tokens[-1][:1] == "_"

    def parse_binary(symbols: str, depth: int) -> Expression:
        if not symbols:
            return parse_operand(depth)
        symbol, operands = symbols[0], [parse_binary(symbols[1:], depth)]
        # Adjacent operands have an implicit AND.
        while accept_token(symbol) or (
            symbol == "*" and (is_at_name() or tokens[-1] in ("(", "!"))
        ):
            operands.append(parse_binary(symbols[1:], depth))
        return Expression(symbol, tuple(operands)) if len(operands) > 1 else operands[0]

    def parse_operand(depth: int) -> Expression:
        inverted = False
        while accept_token("!"):
            inverted = not inverted
        if depth < MAX_DEPTH and accept_token("("):
            inner = parse_binary("".join(BINARY_OPERATORS), depth + 1)
            if not accept_token(")"):
                raise malformed
        elif is_at_name():
            inner = Expression(tokens.pop())
        else:
            raise malformed
        while accept_token("'"):
            inverted = not inverted
        return Expression("!", (inner,)) if inverted else inner

    expression = parse_binary("".join(BINARY_OPERATORS), 0)
    if tokens[-1]:
        raise malformed
    return expression
