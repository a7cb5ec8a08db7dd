"""The embedded station's threads, which call the same tasks as a fleet's workers do."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from skycount_ground.base.changes import Topic
from skycount_ground.base.station import Station

log = logging.getLogger(__name__)

POLL_S = 0.5  # for work that no change announces: another process's, or a survey at the end of its rest
RETRY_S = 2
STOP_WAIT_S = 10


@contextmanager
def repeating(
    station: Station,
    task: Callable[[], bool],
    *topics: Topic,
    threads: int = 1,
    on_failure: Callable[[Exception], None] | None = None,
) -> Iterator[None]:
    """Call `task` on other threads for as long as it finds work, and again after each change on `topics`."""
    stop = threading.Event()

    def repeat(alarm: threading.Event) -> None:
        while not stop.is_set():
            try:
                if not task():
                    alarm.wait(POLL_S)
            except Exception as error:
                if on_failure:
                    on_failure(error)
                else:
                    log.exception("a task failed, and will be tried again")
                stop.wait(RETRY_S)
            alarm.clear()

    with ExitStack() as stack:
        alarms = [stack.enter_context(station.changes.alarm(*topics)) for _ in range(threads)]
        running = [threading.Thread(target=repeat, args=[alarm], name="task", daemon=True) for alarm in alarms]
        for thread in running:
            thread.start()
        try:
            yield
        finally:
            for event in (stop, *alarms):
                event.set()
            for thread in running:
                thread.join(STOP_WAIT_S)
