"""Keeping FAISS off OpenMP, whose threads are slower on a busy machine and hang in a forked child."""

import faiss


class OneThread:
    """Inside the block, this thread's calls to FAISS use no other thread."""

    def __enter__(self) -> None:
        self._before = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        faiss.omp_set_num_threads(self._before)
