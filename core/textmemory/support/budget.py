"""When a cache of collections has to drop its least recently used one."""

from collections.abc import Iterable


def is_over_budget(total: int, sizes: Iterable[int], most: int) -> bool:
    """Others may take a quarter of the budget beside one that fills it, or the two would evict each other in turn."""
    return total > most and total - max(sizes, default=0) > most // 4
