"""The calling thread shares the walks with its helpers, and none outlives the call."""

import threading
import time

import pytest

from pdlime_widgets.fastpath.trees.threads import map_in_threads


def test_each_task_is_done_once_and_answers_keep_their_order():
    done = []

    def work(task):
        time.sleep(0.001)
        done.append(task)
        return -task

    assert map_in_threads(work, range(40)) == [-task for task in range(40)]
    assert sorted(done) == list(range(40))


@pytest.mark.parametrize("failing", [0, 39])
def test_a_failure_reaches_the_caller_and_leaves_no_thread(failing):
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        map_in_threads(lambda task: 1 / (task - failing), range(40))
    assert set(threading.enumerate()) <= before
