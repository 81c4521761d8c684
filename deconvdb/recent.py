"""A small cache for work that consecutive runs share."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Recent:
    """The last few things built, by key."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, Any] = {}

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        """Room is made before building, so that two large things are not held at once. `build` may call `get`."""
        while key not in self._kept and len(self._kept) >= self._size:
            del self._kept[next(iter(self._kept))]
        self._kept[key] = self._kept.pop(key) if key in self._kept else build()
        return self._kept[key]
