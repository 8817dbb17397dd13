"""Steps that only kernels call, which become machine code only as part of those kernels.

Left alone, Numba optimises every function together with all that it calls, and turns the whole
into machine code. A step that is five calls deep would go through that six times.
"""

from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_CONSTANTS = types.IntegerLiteral, types.BooleanLiteral


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """LLVM's intermediate code, to be linked into a caller's."""

    def _optimize_final_module(self) -> None:
        """The kernel's own pass does this."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        state.flags.no_compile = True
        state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class Step(CPUDispatcher):  # type: ignore[misc]
    """A function that compiled code can call, and Python cannot."""

    def __init__(self, function: Any, **options: Any) -> None:
        options |= {"nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile once for each type, and not again for each constant that is passed."""
        plain = [types.unliteral(a) if isinstance(a, _CONSTANTS) else a for a in args]
        return super().get_call_template(plain, kws)

    def add_overload(self, compiled: Any) -> None:
        """With no machine code to point to, callers find the step by its description."""
        self.targetctx.insert_user_function(compiled.fndesc, compiled.fndesc, [compiled.library])
        self.overloads[compiled.signature.args] = compiled._replace(entry_point=compiled.fndesc)
