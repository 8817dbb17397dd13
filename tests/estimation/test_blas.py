import subprocess
import sys

# In a process of its own, where no earlier test has set a limit or left a generator half used.
OVERLAPPING_FITS = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info, threadpool_limits
from tastemix.estimation.executors import Threads

def show():
    print(max(one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"))

with ThreadPoolExecutor(1) as setter:
    setter.submit(threadpool_limits, 2).result()
first, second, other = Threads(1), Threads(1), ThreadPoolExecutor(1)
first.__enter__()
other.submit(second.__enter__).result()
first.__exit__()
show()
other.submit(second.__exit__).result()
show()
with first:
    show()
show()
"""


def test_blas_keeps_to_one_thread_until_the_last_of_overlapping_fits_ends():
    shown = subprocess.check_output([sys.executable, "-c", OVERLAPPING_FITS], text=True)
    assert shown.split() == ["1", "2", "1", "2"]
