"""Many independent jobs, on all cores or on any executor."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack

from regauge._kernels.native.threads import one_blas_thread, one_numpy_thread
from regauge.progress import progress_bar


def _alone[Result](job: Callable[[], Result]) -> Result:
    # The jobs are the parallelism. This also makes their bits the same on any worker.
    with one_blas_thread(), one_numpy_thread():
        return job()


def run_jobs[Result](
    jobs: Iterable[Callable[[], Result]],
    executor: Executor | None = None,
    progress: str | None = None,
) -> list[Result]:
    """Call each job and return the results in order. `progress` is the name of a bar to show.

    By default on one thread a core, since the kernels release the GIL. For an executor of
    processes the jobs must pickle, as `functools.partial` of a module's function does.
    """
    with ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(ThreadPoolExecutor(os.process_cpu_count()))
        futures = [executor.submit(_alone, job) for job in jobs]
        for future in futures:
            stack.callback(future.cancel)
        advance = stack.enter_context(
            progress_bar(progress or "", len(futures), "jobs", bool(progress))
        )
        results = []
        for future in futures:
            results.append(future.result())
            advance(1)
        return results
