"""The OpenCL C for constants, and for operations that touch no memory."""

from __future__ import annotations

import math

from formulacl.compiler import ir
from formulacl.compiler.ir import Op, Type
from formulacl.compiler.render.source import OWN_OPERATIONS
from formulacl.sheet import values

SCALAR_TYPES = {Type.REAL: "double", Type.WORD: "long", Type.MASK: "int"}
VECTOR_TYPES = {Type.REAL: "real", Type.WORD: "word", Type.MASK: "mask"}

_ARITHMETIC = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/"}
_INFIX = {
    **_ARITHMETIC,
    Op.LT: "<",
    Op.LE: "<=",
    Op.EQ: "==",
    Op.NE: "!=",
    Op.AND: "&",
    Op.OR: "|",
    Op.XOR: "^",
}
_TAGS = {getattr(values, name): name for name in ("BLANK", "TEXT", "LOGICAL", "ERROR", "PENDING")}

# These exist for vectors alone. A uniform one is worked out in every lane, and so gives the same bits.
VECTOR_ONLY = ir.COSTLY | {Op.DRAW, Op.TO_WORD, Op.SEARCH, Op.TABLE}


def literal(value: float, type: Type) -> str:
    if type is Type.MASK:
        return str(int(value))
    if type is Type.REAL:
        if not math.isfinite(value):
            return f"as_double({values.number_box(value) % 2**64:#x}UL)"
        return f"({value!r})" if math.copysign(1, value) < 0 else repr(value)
    value = int(value)
    tag, payload = _TAGS.get(value & ~values.PAYLOAD), value & values.PAYLOAD
    if tag:
        return f"({tag} + {payload})" if payload else tag
    return f"{value}L" if 0 <= value < 2**32 else f"as_long({value % 2**64:#x}UL)"


def spread(text: str, type: Type) -> str:
    """A scalar in every lane."""
    return f"FCL_SPREAD({text})" if type is Type.MASK else f"({VECTOR_TYPES[type]}){text}"


def expression(op: Op, type: Type, args: list[str], vector: bool) -> str:
    """`type` is the result's. The arguments are all vectors or all scalars."""
    as_real, as_word, as_bits = (
        ("as_real", "as_word", "as_bits") if vector else ("as_double", "as_long", "as_ulong")
    )
    match op:
        case Op.ADD | Op.SUB | Op.MUL if type is Type.WORD:  # only unsigned integers wrap
            return f"{as_word}({as_bits}({args[0]}) {_INFIX[op]} {as_bits}({args[1]}))"
        case _ if op in _INFIX:
            return f"{args[0]} {_INFIX[op]} {args[1]}"
        case Op.NEG:
            return f"-{args[0]}"
        case Op.NOT:
            return f"!{args[0]}"
        case Op.SHL:
            return f"{as_word}({as_bits}({args[0]}) << {as_bits}({args[1]} & 63L))"
        case Op.SHR:
            return f"{args[0]} >> ({args[1]} & 63L)"
        case Op.SELECT:
            return f"{args[0]} ? {args[1]} : {args[2]}"
        case Op.AS_WORD:
            return f"{as_word}({args[0]})"
        case Op.AS_REAL:
            return f"{as_real}({args[0]})"
        case Op.TO_REAL if not vector:
            return f"(double){args[0]}"
        case _ if op in OWN_OPERATIONS or op in (
            Op.TO_WORD,
            Op.TO_REAL,
            Op.FLOOR,
            Op.CEIL,
            Op.TRUNC,
            Op.RINT,
        ):
            return f"fcl_{op.spelling}({', '.join(args)})"
    assert op in ir.PURE, op
    return f"{op.spelling}({', '.join(args)})"
