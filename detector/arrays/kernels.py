"""Decorators that compile a function with numba and cache it on disk."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from detector.errors import UserError

Array = NDArray[Any]
Record = Any
"""One element of a structured array. Inside a kernel its fields are attributes."""

signed = cast(Callable[[Any], int], np.int64)
"""Inside a kernel `int()` keeps a number unsigned, and mixing that with signed ones gives floats."""

_OWN_IMPORT = re.compile(rb"^from (detector[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that allocates no arrays, which spares it all reference counting."""
    return _compile(function, _nrt=False)


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function into the kernels that call it. Only such a one can return a slice of an array."""
    return _compile(function, _nrt=False, inline="always")


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that creates arrays or assigns one slice to another."""
    return _compile(function)


def _compile[Function: Callable[..., Any]](function: Function, **options: bool | str) -> Function:
    # numba notices edits to a kernel's own file only, yet compiles in what it uses from other files.
    # The cache is named after the function, so the name carries a digest of those files.
    function.__qualname__ += f"_{_digest_with_imports(function.__module__)}"
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return cast(Function, compile_(function))
    except RuntimeError as error:
        raise UserError("no folder for compiled code can be written; set NUMBA_CACHE_DIR to one") from error


@cache
def _source_and_imports(name: str) -> tuple[bytes, list[str]]:
    source, named = Path(sys.modules[name].__file__ or "").read_bytes(), []
    for package, names in _OWN_IMPORT.findall(source):
        named += [package, *(package + b"." + each for each in re.findall(rb"\w+", names))]
    return source, [other for other in map(bytes.decode, named) if other in sys.modules]


@cache
def _digest_with_imports(name: str) -> str:
    digest, reached = hashlib.blake2b(digest_size=4), [name]
    for module in reached:
        source, imports = _source_and_imports(module)
        digest.update(source)
        reached += [other for other in dict.fromkeys(imports) if other not in reached]
    return digest.hexdigest()


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        builder.call(hint, [address, word(0), word(3), word(1)])

    return numba.void(array, numba.int64), generate


prefetch: Callable[[Array, Any], None] = intrinsic(_prefetch)
"""Inside a kernel, start loading `array[index]` into the processor's cache."""
