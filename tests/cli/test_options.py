import argparse
import inspect

import pytest

from bitbayes import flows
from bitbayes.cli.main import build_parser
from bitbayes.cli.options import DISPATCH_OPTIONS
from bitbayes.flows.jobs import Inputs


def list_commands(parser, path=()):
    """Yield the command path and argparse actions of each leaf command of `parser`.

    `path` is the command path of `parser` itself.
    """
    actions = parser._actions
    nested = [action for action in actions if isinstance(action, argparse._SubParsersAction)]
    if not nested:
        yield pytest.param(path, actions, id=" ".join(path))
    for action in nested:
        for name, subparser in action.choices.items():
            yield from list_commands(subparser, (*path, name))


@pytest.mark.parametrize(("words", "actions"), list(list_commands(build_parser())))
def test_options_match_flow_keywords(words, actions):
    flow = flows
    for word in words:
        flow = getattr(flow, word)
    keywords = set(inspect.signature(flow).parameters)
    if "inputs" in keywords:
        keywords |= set(Inputs.__annotations__)
    assert {action.dest for action in actions} - {"help", *DISPATCH_OPTIONS} <= keywords
