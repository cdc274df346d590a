"""Thread-level parallelism over learners.

The networks are too small for torch's intra-op parallelism, so whole learners run in threads.
Each learner has a separate random stream, so results do not depend on the thread count.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

_get_threadpool_controller = cache(ThreadpoolController)


def limit_blas_threads() -> AbstractContextManager:
    """Limit BLAS to one thread, because its idle threads spin and compete with torch's."""
    return _get_threadpool_controller().limit(limits=1, user_api="blas")


@contextmanager
def _limit_torch_threads() -> Iterator[None]:
    previous_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], parallel: bool
) -> list[Result]:
    """Apply `function` to `items`; if `parallel`, on up to `torch.get_num_threads()` threads."""
    thread_count = min(torch.get_num_threads(), len(items))
    if thread_count < 2 or not parallel:
        return list(map(function, items))
    with _limit_torch_threads(), ThreadPoolExecutor(thread_count) as executor:
        return list(executor.map(function, items))
