"""Keep the parts of a picture that come up again."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_SMALL = 400_000  # pixels
_SMALL_KEPT, _LARGE_KEPT = 256, 16  # a few hundred MB, at the largest image_size too


def kept(draw: F) -> F:
    """Cache `draw(size, ...)`, whose result has that height and width."""
    small, large = (functools.lru_cache(count)(draw) for count in (_SMALL_KEPT, _LARGE_KEPT))

    @functools.wraps(draw)
    def cached(size: tuple[int, int], *arguments: Any) -> Any:
        return (small if size[0] * size[1] <= _SMALL else large)(size, *arguments)

    return cast(F, cached)
