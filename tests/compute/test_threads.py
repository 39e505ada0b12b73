"""Work that the caller shares with the pool."""

import threading
import time

import numpy as np
import pytest

from noiseless.compute.threads import spread


def test_results_come_in_order_and_inner_work_stays_on_its_thread():
    def work(k):
        time.sleep(0.002 * (k % 3))
        inner = set(spread(lambda _: threading.get_ident(), range(5)))
        return k, inner == {threading.get_ident()}, np.geterr()["over"]

    with np.errstate(over="raise"):
        assert spread(work, range(30)) == [(k, True, "raise") for k in range(30)]


def test_an_interruption_leaves_the_rest_undone():
    caller, begun = threading.get_ident(), []

    def work(k):
        begun.append(k)
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        time.sleep(0.05)

    with pytest.raises(KeyboardInterrupt):
        spread(work, range(1000))
    time.sleep(0.2)
    count = len(begun)
    time.sleep(0.2)
    assert len(begun) == count < 1000
