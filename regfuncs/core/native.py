"""Machine code for the kernels: compiled on first use, kept in the user's cache folder, and loaded without Numba.

Numba's own cache would not do. It keeps stale code when a callee in another file changes, and importing Numba to
read it takes longer than all the rest of a small fit.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib
import json
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from regfuncs.errors import SetupError

T = TypeVar("T")
PACKAGE = Path(__file__).parent.parent
DIGEST_BYTES = hashlib.sha256().digest_size
SHAPING = "core.layout", "core.native", "duck.bound", "duck.capi"  # not compiled, but their constants are
C_MATH = (
    "exp",
    "log",
    "log1p",
    "log2",
    "log10",
    "pow",
    "sqrt",
    "fma",
)  # a processor that lacks the instruction calls fma

_lock = threading.RLock()  # LLVM's engine is not thread-safe
_addresses: dict[str, int] = {}


def keep_forever(value: T) -> T:
    """Shield something that machine code points to from a reload and from the interpreter's shutdown."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


def address_of(routine: str) -> int:
    """The address of a kernel's entry point, named like `core.kernels.finish.finish`."""
    with _lock:
        if routine not in _addresses:
            _addresses[routine] = _load(routine)
        return _addresses[routine]


class Unloaded:
    """Stands for a module of kernels, or a function in one, without importing Numba."""

    def __init__(self, module: str, name: str) -> None:
        self.__module__, self.__name__ = module, name

    def __getattr__(self, name: str) -> "Unloaded":
        if name.startswith("__"):
            raise AttributeError(name)
        return Unloaded(f"{self.__module__}.{self.__name__}", name)


def routine_name(entry: Callable[..., int]) -> str:
    return f"{entry.__module__.removeprefix('regfuncs.')}.{entry.__name__}"


def entry_address(entry: Callable[..., int]) -> int:
    return address_of(routine_name(entry))


class Routine:
    """An entry point to call from Python, as `routine.run(…)`. It takes integers, addresses or bytes, and releases the
    GIL."""

    def __init__(self, entry: Callable[..., int], arity: int) -> None:
        self.name, self.arity = routine_name(entry), arity

    @functools.cached_property
    def run(self) -> Callable[..., int]:
        return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * self.arity)(address_of(self.name))


def python_api(name: str) -> int:
    """The address of a function of Python's C API."""
    return pointer_value(getattr(ctypes.pythonapi, name))


def pointer_value(c_function: Any) -> int:
    return ctypes.cast(c_function, ctypes.c_void_p).value or 0


def symbol_for(resolver: Callable[[str], int], name: str) -> str:
    """A linker symbol that says how to find its own address, so that cached code links in any later process."""
    return f"{resolver.__module__}:{resolver.__name__}:{name}"


def _load(routine: str) -> int:
    import llvmlite.binding as llvm

    header, code = _machine_code(routine).split(b"\n", 1)
    for symbol in json.loads(header):
        module, resolver, name = symbol.split(":")
        llvm.add_symbol(symbol, getattr(importlib.import_module(module), resolver)(name))
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(routine)


def _machine_code(routine: str) -> bytes:
    """A line that lists the symbols to link, then an object file."""
    path = _cache_folder() / f"{routine}-{_fingerprint(routine.rpartition('.')[0]).hex()[:16]}"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        digest, content = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
        if digest == hashlib.sha256(content).digest():  # a damaged file would crash the process
            return content
    _say_compiling()
    symbols, code = _compiler().compile_routine(routine, _target_machine())
    content = json.dumps(symbols).encode() + b"\n" + code
    with contextlib.suppress(OSError):  # without a writable cache, each process compiles for itself
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            Path(scratch, "partial").write_bytes(hashlib.sha256(content).digest() + content)
            os.replace(Path(scratch, "partial"), path)
    return content


def _compiler() -> ModuleType:
    try:
        return importlib.import_module("regfuncs.core.machine.compiler")
    except ImportError as error:
        if "DLL load failed" not in str(error):
            raise
        raise SetupError(
            "Numba cannot load a library that it needs, most likely MSVCP140.dll;"
            " install the Microsoft Visual C++ Redistributable for x64"
        ) from error


@functools.cache
def _say_compiling() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("regfuncs: compiling for this machine, on first use only...", file=sys.stderr, flush=True)


@functools.cache
def _cache_folder() -> Path:
    import llvmlite.binding as llvm
    import platformdirs

    key = hashlib.sha256(repr((llvm.get_process_triple(), llvm.llvm_version_info, _processor())).encode())
    for module in SHAPING:
        key.update(_source(module))
    root = os.environ.get("REGFUNCS_CACHE") or platformdirs.user_cache_dir("regfuncs", appauthor=False)
    return Path(root) / key.hexdigest()[:24]


def _source(module: str) -> bytes:
    return (PACKAGE / f"{module.replace('.', '/')}.py").read_bytes()


@functools.cache
def _fingerprint(module: str) -> bytes:
    """Of a compiled module's source, and of the compiled modules that it imports."""
    source = _source(module)
    imported = re.findall(rb"^from regfuncs\.(\w+\.(?:kernels|machine)\.\w+) import", source, re.MULTILINE)
    return hashlib.sha256(b"".join([source, *[_fingerprint(name.decode()) for name in imported]])).digest()


def _processor() -> tuple[str, str]:
    """The processor's name and features. Numba's setting picks another, such as `haswell`."""
    import llvmlite.binding as llvm

    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, ""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def has_avx512() -> bool:
    return "+avx512f" in _processor()[1]


def _target_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    name, features = _processor()
    relocation = "static" if target.name.startswith("x86") else "default"  # as Numba's own engine has it
    return target.create_target_machine(name, features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


@functools.cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    if sys.platform == "win32":  # LLVM would take them from any loaded DLL, and an old msvcrt's give wrong numbers
        for name in C_MATH:
            llvm.add_symbol(name, pointer_value(getattr(ctypes.cdll.ucrtbase, name)))
    return keep_forever(llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine()))
