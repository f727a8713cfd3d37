"""The core states and result statuses as plain integers, which MyHDL can convert."""

from ...algorithms.blueprints.base import State
from ...algorithms.ports import Status

LOAD, RUN, SEND, DONE = map(int, (State.LOAD, State.RUN, State.SEND, State.DONE))
OK, DEAD, TIMEOUT = map(int, (Status.OK, Status.DEAD, Status.TIMEOUT))
