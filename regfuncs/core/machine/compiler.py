"""Decorators for compiled code, and the step from an entry point to an object file."""

import contextlib
import functools
import gc
import importlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import llvmlite.binding as llvm
from numba import cfunc, config, types
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from regfuncs.core import native
from regfuncs.errors import SetupError

F = TypeVar("F", bound=Callable[..., Any])

# No reference counting and no exceptions, so the machine code needs nothing of Numba's. Never add fastmath: it would
# simplify the error terms of double-double arithmetic to zero.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
MOST_PASSES = 3

# Inlining is marked on the finished module. With Numba's forceinline, a function compiles once for each kind of caller.
_kept_apart: list[str] = []


def compiled(function: F) -> F:
    """Let compiled code call this function."""
    parts = [*function.__module__.split("."), function.__name__]
    _kept_apart.append("_ZN" + "".join(f"{len(part)}{part}" for part in parts))  # how its symbols begin
    return inlined(function)


def inlined(function: F) -> F:
    """Like `compiled`, for the small functions of inner loops."""
    return register_jitable(**OPTIONS)(function)


def external(resolver: Callable[[str], int], name: str, signature: Any) -> Any:
    """A C function whose address `resolver(name)` gives when the caller is loaded."""
    return types.ExternalFunction(native.symbol_for(resolver, name), signature)


def words(arity: int) -> Any:
    """The signature of every entry point: integers and addresses in, one integer out."""
    return types.int64(*[types.int64] * arity)


def linked(entry: Callable[..., int]) -> Any:
    """Call another entry point's machine code, and so compile it only once."""
    return external(native.address_of, native.routine_name(entry), words(len(inspect.signature(entry).parameters)))


@contextlib.contextmanager
def _unoptimised() -> Iterator[None]:
    """Numba would optimise and assemble each function again inside each of its callers. Once, at the end, is enough.

    Its settings are put back, and its lock is held meanwhile, so other code's use of Numba is unaffected.
    """
    context = cpu_target.target_context
    usual = config.OPT, context.codegen()
    try:
        config.OPT = type(config.OPT)(0)
        context._internal_codegen = _quick_codegen()
        yield
    finally:
        config.OPT, context._internal_codegen = usual


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Python's collector would walk Numba's many objects again and again, for a twentieth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _UnassembledLibrary(JITCodeLibrary):
    """Only a function's LLVM code is wanted. Numba's own machine code for it would never run."""

    def _finalize_specific(self) -> None:
        pass

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _UnassembledCodegen(JITCPUCodegen):
    _library_class = _UnassembledLibrary

    def set_env(self, env_name: str, env: Any) -> None:
        pass


@functools.cache
def _quick_codegen() -> Any:
    return _UnassembledCodegen("regfuncs")


@global_compiler_lock
def compile_routine(routine: str, machine: Any) -> tuple[list[str], bytes]:
    """An object file that exports `routine` alone, and the symbols of ours that it needs."""
    module_name, _, name = routine.rpartition(".")
    entry = getattr(importlib.import_module(f"regfuncs.{module_name}"), name)
    with _unoptimised(), _without_collection():
        callback = cfunc(words(len(inspect.signature(entry).parameters)), error_model="numpy", _nrt=False)(entry)
    module = llvm.parse_assembly(callback.inspect_llvm())
    for value in (*module.functions, *module.global_variables):
        if value.name == callback.native_name:
            value.name = routine
        elif not value.is_declaration:
            value.linkage = "internal"
            if value.is_function and value.name.startswith("_ZN8regfuncs"):
                # In one huge function, the inner loops would run out of registers.
                value.add_function_attribute(
                    "noinline" if value.name.startswith(tuple(_kept_apart)) else "alwaysinline"
                )
    # With the whole program in view, LLVM proves that nothing raises and drops the calls into Python.
    for _ in range(MOST_PASSES):  # below level 3 it would not unroll a tile of dot products
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
        builder.getModulePassManager().run(module, builder)
        needed = [value.name for value in (*module.functions, *module.global_variables) if value.is_declaration]
        unlinkable = {symbol for symbol in needed if not symbol.startswith(("regfuncs.", "llvm."))} - set(native.C_MATH)
        if not unlinkable:
            return [symbol for symbol in needed if symbol.startswith("regfuncs.")], machine.emit_object(module)
    # LLVM would abort the process on loading it.
    raise SetupError(f"this version of Numba made {routine} depend on {sorted(unlinkable)}; install numba 0.68")
