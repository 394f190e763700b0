"""Hand-written OpenCL bodies, wrapped as the IR's `native` operation."""

from __future__ import annotations

import hashlib
import linecache
import os
import re
import typing
from collections.abc import Sequence
from typing import Any

from formulacl.compiler.ir import Expr, Native, NotCompilable, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.symbolic import SymbolicRange
from formulacl.functions.core.declaration import Function, Takes
from formulacl.functions.core.intrinsics import CALL
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, PENDING, CellError

_ERRORS = ("NULL", "DIV0", "VALUE", "REF", "NAME", "NUM", "NA")
_MACROS = "\n".join(
    [
        *(f"#define FORMULACL_RAISED_{name} {ERROR + getattr(CellError, name).code}L" for name in _ERRORS),
        "#define RAISE(error) do { *formulacl_raised = FORMULACL_RAISED_##error; return 0; } while (0)",
        f"#define IS_NUMBER(cell) (as_long(cell) < {BLANK}L)",
        f"#define RAISE_IF_ERROR(cell) do {{ if (as_long(cell) >= {ERROR}L) "
        "{ *formulacl_raised = as_long(cell); return 0; } } while (0)",
    ]
)
# By how the parameter takes its argument: the IR's name for it, and its type in OpenCL C.
_SCALARS = {
    Takes.NUMBER: ("real", "double"),
    Takes.STRICT_NUMBER: ("real", "double"),
    Takes.INTEGER: ("real", "long"),
    Takes.STRICT_INTEGER: ("real", "long"),
    Takes.LOGICAL: ("mask", "int"),
}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _once(text: str) -> str:
    """Two functions in one kernel may share their helpers."""
    guard = f"FORMULACL_ONCE_{_digest(text)}"
    return f"#ifndef {guard}\n#define {guard}\n{text}\n#endif\n"


def _placed(text: str, line: int, path: str | os.PathLike[str], note: str = "") -> str:
    """A driver's messages then give the author's own file and line."""
    name = re.sub(r"[^\w. ]", "_", f"{note}{os.path.basename(path)}", flags=re.ASCII)
    return f'#line {line} "{name}"\n{text}\n#line 1 "generated code"'


def _origin(function: Function) -> tuple[int, str, str]:
    """Where the text of its OpenCL body begins: the copy that is nearest to its Python body."""
    code = function.body.__code__
    source = "".join(linecache.getlines(code.co_filename, function.body.__globals__))
    found = re.finditer(re.escape(function.opencl or ""), source)
    lines = [source.count("\n", 0, match.start()) + 1 for match in found]
    if not lines:  # it was put together, or read from a file
        return 1, "its opencl text", f"{function.name} in "
    return (
        min(lines, key=lambda line: abs(line - code.co_firstlineno)),
        code.co_filename,
        f"{function.name} in ",
    )


def _source(function: Function, declarations: Sequence[tuple[str, str, str]]) -> tuple[str, str]:
    """Each declaration is a name, the type that the kernel passes, and the type that the body sees."""
    outer = ", ".join(f"{passed} {name}" for name, passed, _ in declarations) or "void"
    inner = "".join(f"{seen} {name}, " for name, _, seen in declarations)
    passing = "".join(f"{name}, " for name, _, _ in declarations)
    if typing.get_type_hints(function.body).get("return") is bool:
        box = f"{LOGICAL}L + (formulacl_result != 0)"
    else:
        box = (
            "isfinite(formulacl_result) ? (fabs(formulacl_result) < DBL_MIN ? 0 : as_long(formulacl_result))"
        )
        box += " : FORMULACL_RAISED_NUM"
    files = zip(function.helpers, function.opencl_helpers, strict=True)
    helpers = _once(_MACROS) + "".join(_once(_placed(text, 1, path)) for path, text in files)
    body = _placed(function.opencl or "", *_origin(function))
    label = "".join(filter(str.isalnum, function.name.encode("ascii", "ignore").decode()))
    name = f"{label.lower()}_{_digest(f'{helpers}{inner}{box}{body}')}"
    return f"plugin_{name}", (
        f"{helpers}double body_{name}({inner}long *formulacl_raised)\n{{\n{body}\n}}\n"
        f"long plugin_{name}({outer})\n{{\n"
        "    long formulacl_raised = 0;\n"
        f"    double formulacl_result = body_{name}({passing}&formulacl_raised);\n"
        f"    return formulacl_raised ? formulacl_raised : {box};\n}}\n"
    )


def call_native(builder: Builder, function: Function, arguments: Sequence[Any]) -> Expr:
    if function.repeated or function.declares_context or function.intrinsics - {CALL}:
        raise NotCompilable("an OpenCL body cannot take `*arguments`, draw, or ask for its cell")
    if any(parameter.given_as for parameter in function.parameters):
        raise NotCompilable("an OpenCL body takes no date, list or NumPy array")
    kinds: list[str | int] = []
    nodes: list[Expr] = []
    declarations: list[tuple[str, str, str]] = []
    for parameter, argument in zip(function.parameters, arguments, strict=True):
        name = parameter.name
        if isinstance(argument, SymbolicRange):
            slot, start, length = argument.flat()
            kinds += slot, "real"
            nodes += start, length, argument.width
            cells = "__global const double *"
            declarations += (
                (name, cells, cells),
                (f"{name}_length", "int", "int"),
                (f"{name}_width", "double", "int"),
            )
            continue
        if parameter.takes not in _SCALARS or (argument is None and parameter.default is None):
            raise NotCompilable(f"an OpenCL body takes numbers, logicals and ranges, and `{name}` is none")
        kind, seen = _SCALARS[parameter.takes]
        if argument is None:
            argument = builder.const(bool(parameter.default) if kind == "mask" else float(parameter.default))
        if seen == "long":
            builder.defer(builder.le(2.0**63, builder.op(Op.FABS, argument)))
        kinds.append(kind)
        nodes.append(argument)
        declarations.append((name, "int" if kind == "mask" else "double", seen))
    native = Native(*_source(function, declarations), tuple(kinds))
    box = builder.native(native, builder.active, *nodes)
    builder.defer(builder.eq(box, PENDING))  # from an executor without OpenCL: the Python body runs instead
    return box
