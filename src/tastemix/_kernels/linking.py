"""How kernels and their steps are put together, so that nothing is optimised twice.

Left alone, Numba optimises every function together with all that it calls, and turns the whole
into machine code. A step that is five calls deep would go through that six times. Here a
step is optimised only as part of a kernel, and a kernel that another calls is taken as it is.
"""

from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_KERNEL = "kernel "  # starts its library's name, which unlike the class survives the cache
_CONSTANTS = types.IntegerLiteral, types.BooleanLiteral


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A kernel and its steps, optimised as one. The kernels that it calls already are."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.kernels: dict[Any, None] = {}  # their libraries, in the order of first use

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _StepLibrary):
            self.kernels |= library.kernels
        if library.name.startswith(_KERNEL):
            self.kernels[library] = None
        else:
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        """Only enough to shrink the code before it is linked."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = llvm.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_instruction_combine_pass()
                passes.add_simplify_cfg_pass()
                passes.run(function, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        """Numba would make two passes, the first for reference counts, which kernels do without."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
        for library in self.kernels:
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)


class _StepLibrary(_KernelLibrary):
    """LLVM's intermediate code, to be linked into a caller's."""

    def _optimize_final_module(self) -> None:
        """The kernel's own pass does this."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        name = _KERNEL + state.func_id.func_qualname
        state.library = _KernelLibrary(state.targetctx.codegen(), name)
        state.library.enable_object_caching()
        return super().define_pipelines()


class _StepCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        state.flags.no_compile = True
        state.library = _StepLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class Step(CPUDispatcher):  # type: ignore[misc]
    """A function that compiled code can call, and Python cannot."""

    def __init__(self, function: Any, **options: Any) -> None:
        options |= {"nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_StepCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile once for each type, and not again for each constant that is passed."""
        plain = [types.unliteral(a) if isinstance(a, _CONSTANTS) else a for a in args]
        return super().get_call_template(plain, kws)

    def add_overload(self, compiled: Any) -> None:
        """With no machine code to point to, callers find the step by its description."""
        self.targetctx.insert_user_function(compiled.fndesc, compiled.fndesc, [compiled.library])
        self.overloads[compiled.signature.args] = compiled._replace(entry_point=compiled.fndesc)
