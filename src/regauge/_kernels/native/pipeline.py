"""How numba compiles the kernels, and loads them again. All of it only saves time.

By itself, numba optimises each function together with all that it calls, and makes machine code of
it, so a kernel ten calls deep is compiled ten times. Here a kernel stays as LLVM's plain text until
an entry point takes it in. Splitting a function in two then costs next to nothing.
"""

import gc
import logging
from functools import cache
from types import SimpleNamespace
from typing import Any

from llvmlite import binding, ir
from numba.core import typed_passes, untyped_passes
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# They serve closures, array expressions and optional arguments, which no kernel has.
_IDLE_PASSES = (
    untyped_passes.InlineClosureLikes,
    untyped_passes.DeadBranchPrune,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
)


class _Code(JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM code, and a list of all that it calls."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.callees: dict[Any, None] = {}  # each after its callers, as the linker needs them

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _EntryCode):
            raise TypeError(f"{library.name} is an entry, so only Python may call it")
        for callee in library, *getattr(library, "callees", ()):
            self.callees.pop(callee, None)
            self.callees[callee] = None

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _KernelCode(_Code):
    """It can be linked into other code, but not run."""

    def finalize(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """numba would write to a variable in the machine code, of which there is none."""
        return SimpleNamespace(set_env=lambda *_: None)


class _EntryCode(_Code):
    def finalize(self) -> None:
        self._linking_libraries = list(self.callees)
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Once: numba's first pass is there to prune reference counts."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def _get_module_for_linking(self) -> Any:
        """Only the names that it defines, since nothing links to it. All of it is slow to load."""
        module, names = self._final_module, ir.Module()
        for each in *module.functions, *module.global_variables:
            if each.linkage == binding.Linkage.external and not each.is_declaration:
                ir.GlobalVariable(names, ir.IntType(8), each.name).initializer = ir.IntType(8)(0)
        return binding.parse_assembly(str(names))


class KernelCompiler(Compiler):  # type: ignore[misc]
    code: type[_Code] = _KernelCode

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.code(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class EntryCompiler(KernelCompiler):
    """numba makes one only if its disk cache has no answer."""

    code = _EntryCode

    def compile_extra(self, function: Any) -> Any:
        _announce()
        # numba keeps nearly all that it makes, so collections would only take a tenth of the time.
        collects = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collects:
                gc.enable()


class EntryCache(FunctionCache):  # type: ignore[misc]
    """numba would first import all that it can compile, which finished kernels never use."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _announce() -> None:
    logging.getLogger("regauge").warning(
        "Compiling for this machine. That takes up to half a minute, and only once."
    )
