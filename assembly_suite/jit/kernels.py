"""The two decorators for compiled code.

Compiled code allocates nothing and counts no references: it works in memory that Python owns.
"""

import functools
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import types
from numba.core.registry import CPUDispatcher

from assembly_suite.jit.cache import SourceKeyedCache

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_NO_CACHE = "to do it only once, set NUMBA_CACHE_DIR to a folder that you can write to"


def kernel(function: F) -> F:
    """Compile `function` into the entry points that use it. Called from Python, it stays Python."""
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, _Kernel(function, targetoptions={**_OPTIONS, "no_cpython_wrapper": True}))


def entry_point(function: F) -> F:
    """Compile `function` for calls from Python, cached on disk and run without the GIL."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = _EntryPoint(function, targetoptions={**_OPTIONS, "nogil": True})
    with suppress(RuntimeError, OSError):  # with nowhere to write, every process compiles
        dispatcher._cache = SourceKeyedCache(function)
    return cast(F, dispatcher)


class _Kernel(CPUDispatcher):
    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)

    def get_call_template(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        # Left alone, numba compiles a function again for each constant and integer width.
        widened = tuple(
            types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)
            for kind in arguments
        )
        return super().get_call_template(widened, keywords)


class _EntryPoint(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], targetoptions: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=targetoptions)
        compile_afresh = self._compiler.compile

        def compile_aloud(*signature: Any) -> Any:
            cached = isinstance(self._cache, SourceKeyedCache)
            _announce(function.__module__.partition(".")[0], cached)
            return compile_afresh(*signature)

        self._compiler.compile = compile_aloud


@functools.cache
def _announce(package: str, cached: bool) -> None:
    outlook = "later starts use a cache" if cached else _NO_CACHE
    logging.getLogger("assembly_suite").warning(
        "Compiling the kernels of %s. This takes up to a minute; %s.", package, outlook
    )
