"""Calls a user's hook in a thread of its own, so that one which blocks cannot freeze the robot."""

import threading
import weakref
from collections.abc import Callable, Mapping
from queue import Empty, SimpleQueue
from typing import Any

from kickabout.robot import Sensors
from kickabout.sim2real.links.link import RobotError

# Given the seconds since the policy began and the robot's readings, it returns values by channel.
Hook = Callable[[float, Sensors], Mapping[str, Any]]

LONGEST_CALL = 0.5  # s by the robot's clock, for which the last values stand in
LATE = object()  # in place of what a call that is still under way will return


def _answer_calls(hook: Hook, calls: SimpleQueue, answers: SimpleQueue) -> None:
    while call := calls.get():
        try:
            answers.put((hook(*call), None))
        except BaseException as error:  # it belongs to the control loop, which rests the robot
            answers.put((None, error))


class HookThread:
    def __init__(self, hook: Hook) -> None:
        self._calls: SimpleQueue[tuple[float, Sensors] | None] = SimpleQueue()
        self._answers: SimpleQueue[tuple[object, BaseException | None]] = SimpleQueue()
        self._called_at: float | None = None  # of the call that is under way, s
        threading.Thread(target=_answer_calls, args=(hook, self._calls, self._answers), daemon=True).start()
        weakref.finalize(self, self._calls.put, None)

    def call(self, seconds: float, sensors: Sensors, patience: float | None) -> object:
        """What the hook returns within `patience` s, or else `LATE`. A call that was late is not waited for again."""
        if self._called_at is None:
            self._called_at = seconds
            self._calls.put((seconds, Sensors(sensors.layout, sensors.values.copy())))
        else:
            patience = 0
        try:
            answer, error = self._answers.get(timeout=patience)
        except Empty:
            if seconds - self._called_at > LONGEST_CALL:
                raise RobotError(f"The hook has not returned for {LONGEST_CALL:g} s.") from None
            return LATE
        self._called_at = None
        if error:
            raise error
        return answer
