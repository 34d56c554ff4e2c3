"""Calls beside other Python threads, under Ctrl-C, at exit, and in a forked child."""
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import isotach_example as example
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray


def during_a_call(attempt: Callable[[NDArray[Any]], bool]) -> bool:
    """Whether `attempt` succeeds on the output of a call that is running. The calls grow, in case one ends too soon."""
    with ThreadPoolExecutor(1) as pool:
        for doublings in range(7):
            out = np.zeros((64, 64), np.uint32)
            call = pool.submit(example.escape_times, 100_000 << doublings, out)
            while not out.any() and not call.done():
                pass
            succeeded = attempt(out)
            call.result()
            if succeeded:
                return True
    return False


def is_refused(out: NDArray[Any]) -> bool:
    try:
        example.escape_times(1, out[5:, ::2])
    except ValueError as error:
        return "another thread's call" in str(error)
    return False


def test_python_runs_during_a_call_and_cannot_pass_its_output_to_another() -> None:
    assert during_a_call(is_refused)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_during_a_call_can_use_its_arrays() -> None:
    def fork(out: NDArray[Any]) -> bool:
        if (child := os.fork()) == 0:
            try:
                example.escape_times(0, out)
            finally:
                os._exit(int(out.any()))
        was_running = is_refused(out)
        assert os.waitpid(child, 0)[1] == 0
        return was_running

    assert during_a_call(fork)


def test_threads_may_write_interleaved_parts_of_one_array() -> None:
    x, y = np.ones(1000), np.zeros((1000, 4))

    def add(column: int) -> None:
        for _ in range(200):
            example.axpy(column, x, y[:, column])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    assert (y == 200.0 * np.arange(4)).all()


def test_indices_that_another_thread_changes_are_still_checked() -> None:
    values, indices, stop = np.full(8, 7.0), np.zeros(1 << 14, np.int64), threading.Event()

    def scribble() -> None:
        while not stop.is_set():
            indices[-1024:] = 1 << 40
            indices[:] = 3

    with ThreadPoolExecutor(1) as pool:
        pool.submit(scribble)
        try:
            for _ in range(200):
                try:
                    assert (np.from_dlpack(example.take(values, indices)) == 7.0).all()
                except IndexError as error:
                    assert f"index {1 << 40} is out of range" in str(error)
        finally:
            stop.set()


def test_starts_that_another_thread_changes_are_checked_as_they_were_copied() -> None:
    values, starts, stop = np.ones(9), np.array([0] * 31 + [5, 7] + [9] * 31, np.uint64), threading.Event()

    def scribble() -> None:
        # NumPy stores these in turn at one address, without the GIL.
        one_start, turns = as_strided(starts[32:], (1 << 16,), (0,)), np.resize(np.array([2, 7], np.uint64), 1 << 16)
        while not stop.is_set():
            one_start[:] = turns

    with ThreadPoolExecutor(1) as pool:
        pool.submit(scribble)
        try:
            for _ in range(500):
                try:
                    assert list(np.from_dlpack(example.row_sums(values, starts))[30:33]) == [5.0, 2.0, 2.0]
                except ValueError as error:
                    assert "row 31 would run from 5 back to 2" in str(error)
        finally:
            stop.set()


def test_ctrl_c_ends_a_loop_of_runs_and_frees_its_arguments() -> None:
    u = np.eye(16)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            example.evolve(0.1, 100_000_000, u)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert np.array_equal(u, np.eye(16))
    example.evolve(0.25, 1, u)
    assert u[1, 1] == 0.0


def test_an_exit_does_not_wait_for_a_daemon_threads_call() -> None:
    program = """
import threading, numpy, isotach_example
kept, out = isotach_example.to_device(numpy.eye(3)), numpy.zeros((64, 64), numpy.uint32)
threading.Thread(target=isotach_example.escape_times, args=(4_000_000_000, out), daemon=True).start()
while not out.any():
    pass
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
