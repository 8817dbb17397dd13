"""How every kernel is compiled: serial, free of the GIL, and cached on disk where possible."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from tastemix._kernels import linking
from tastemix._kernels.linking import KernelCompiler, Step
from tastemix._kernels.locks import turn
from tastemix.errors import logger

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting in the loops, and no allocation either:
# callers pass in the results and the scratch space.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Seconds to wait for a kernel that another process is compiling, as that one may be suspended.
# The slowest kernel takes 3 on the machine of docs/benchmarks.md.
_PATIENCE = 20
_COMMON = [linking.__file__, *map(str, Path(__file__).parent.glob("simd/*.py"))]


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler, which only a miss needs."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """Processes take turns at a kernel, so none repeats another's work or garbles the cache."""

    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func)

    def compile(self, signature: Any) -> Any:
        if (folder := self.stats.cache_path) is None:
            return super().compile(signature)
        name = f"{self.py_func.__module__}.{self.py_func.__name__}.lock"
        with global_compiler_lock, turn(Path(folder, name), _PATIENCE):
            return super().compile(signature)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It cannot allocate arrays."""
    # Numba's cache watches only the function's own file, so the name carries the others' checksum.
    function.__qualname__ += f"_{_checksum(function):08x}"
    options |= {"nopython": True, **_OPTIONS}
    compiled = _Kernel(function, targetoptions=options, pipeline_class=KernelCompiler)
    with suppress(RuntimeError):  # no folder is writable: compile in each process
        compiled.enable_caching()
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel whose long sums may be regrouped into vectors, always in the same way."""
    return kernel(function, fastmath={"reassoc"})


def inline(function: Function) -> Function:
    """Compile a short step that only kernels call, into their bodies."""
    return cast(Function, Step(function, forceinline=True, **_OPTIONS))


def step(function: Function) -> Function:
    """Compile a long or rare step that only kernels call, and keep it out of their loops."""
    return cast(Function, Step(function, **_OPTIONS))


def cache_folder() -> Path | None:
    """Where the kernels of this package's own folder are kept, if anywhere."""
    with suppress(RuntimeError):
        return Path(_Cache(cache_folder).cache_path)
    return None


def _checksum(function: Callable[..., Any]) -> int:
    """Of the vector type, the linker, and every file from which `function` can reach a step."""
    files, waiting = set(_COMMON), [function]
    while waiting:
        for value in waiting.pop().__globals__.values():
            if isinstance(value, Dispatcher) and value.py_func.__code__.co_filename not in files:
                files.add(value.py_func.__code__.co_filename)
                waiting.append(value.py_func)
    files.add(function.__code__.co_filename)
    return zlib.crc32(b"".join(Path(name).read_bytes() for name in sorted(files)))


class _FirstCompile(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("tastemix"):
            self.said = True
            logger.warning(
                "Compiling for this machine. This takes a few seconds, once for each kind of job."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())
