import threading

import pytest

from tastemix.estimation.executors import Threads, on_all_cores, tree_sum


def test_sums_follow_a_fixed_tree():
    assert tree_sum("abcdefg", lambda a, b: f"({a}{b})") == "(((ab)(cd))((ef)g))"


@pytest.mark.parametrize("count", [1, 2, 3])
def test_jobs_within_jobs_share_the_threads_that_were_allowed(count):
    used = set()

    def inner(number):
        used.add(threading.get_ident())
        return sum(range(20_000)) and number

    def outer(first):
        return list(on_all_cores(inner, range(first, first + 10)))

    with Threads(count) as threads:
        parts = list(threads.map(outer, range(0, 100, 10)))
    assert [number for part in parts for number in part] == list(range(100))
    assert len(used) <= count


def test_the_first_error_in_order_is_raised_and_later_jobs_are_dropped():
    begun = []

    def job(number):
        begun.append(number)
        if number >= 3:
            raise ValueError(number)

    with Threads(2) as threads, pytest.raises(ValueError, match=r"^3$"):
        list(threads.map(job, range(1_000)))
    assert len(begun) < 10


def test_a_waiting_thread_helps_with_the_jobs_within_another():
    began, both = threading.Event(), threading.Barrier(2, timeout=20)

    def outer(number):
        if number == 0:
            return began.wait(20)
        began.set()
        return sorted(on_all_cores(lambda _: both.wait(), range(2)))

    with Threads(2) as threads:
        assert list(threads.map(outer, range(2))) == [True, [0, 1]]
