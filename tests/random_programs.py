"""Seeded programs that use every exact operation of the IR, so that all executors must give the same bits."""

import random

import numpy as np

from formulacl.compiler import ir
from formulacl.compiler.ir import Flag, Local, Op, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, LARGEST, LOGICAL, TEXT, CellError

MIXED, SORTED, EMPTY, SCATTERED, RESULTS = range(5)
OUTPUTS = 6
_MARGIN = 3
_CONSTANTS = [0.0, -0.0, 1.0, -2.5, 3.0, 7.0, 0.1, 1e308, 5e-324]


class _Writer:
    def __init__(self, seed):
        self.random, self.b = random.Random(seed), Builder()
        b = self.b
        self.lane = b.lane()
        boxes = [b.load(MIXED, b.const(offset)) for offset in (0, _MARGIN)]
        scalars = [b.scalar(slot) for slot in range(2)]
        self.words = [*boxes, *scalars, b.word(-(2**63)), b.word(TEXT + 5)]
        self.reals = [self.lane, b.length(SORTED), b.op(Op.TO_REAL, scalars[0])]
        self.reals += [b.select(b.lt(box, BLANK), b.op(Op.AS_REAL, box), 4.0) for box in boxes]
        self.masks = [b.lt(boxes[0], BLANK), b.lt(*scalars)]
        self.totals = [b.variable(self.real()) for _ in range(2)]
        self.local = Local(4)
        for index in range(self.local.size):
            b.set_element(self.local, b.true, b.const(index), self.real())

    def real(self):
        if self.random.random() < 0.15:
            return self.b.const(self.random.choice(_CONSTANTS))
        return self.random.choice(self.reals)

    def finite(self, limit=LARGEST):
        """The bits of a NaN are not defined."""
        value = self.real()
        return self.b.select(self.b.le(self.b.op(Op.FABS, value), limit), value, 2.0)

    def index(self):
        b = self.b
        near = b.add(self.lane, self.random.randint(-3, 3))
        return self.random.choice([near, b.op(Op.FLOOR, self.real()), b.const(self.random.randint(-1, 5))])

    def value(self):
        b, pick = self.b, self.random.choice
        word, mask = (lambda: pick(self.words)), (lambda: pick(self.masks))
        comparison = pick([op for op in Op if op in ir.COMPARISONS])
        node = pick(
            [
                lambda: b.op(
                    pick([Op.CEIL, Op.FABS, Op.FLOOR, Op.NEG, Op.RINT, Op.SQRT, Op.TRUNC]), self.real()
                ),
                lambda: b.op(pick([Op.ADD, Op.SUB, Op.MUL, Op.DIV]), self.real(), self.real()),
                lambda: b.op(pick([Op.COPYSIGN, Op.FMOD, Op.MOD, Op.FLOORDIV]), self.finite(), self.finite()),
                lambda: b.op(comparison, self.real(), self.real()),
                lambda: b.op(comparison, word(), word()),
                lambda: b.op(pick([Op.ADD, Op.SUB, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.SHR]), word(), word()),
                lambda: b.op(pick([Op.AND, Op.OR, Op.XOR]), mask(), b.negate(mask())),
                lambda: b.select(
                    mask(), *self.random.choices(pick([self.reals, self.words, self.masks]), k=2)
                ),
                lambda: b.op(pick([Op.AS_WORD, Op.TO_WORD]), self.finite(2.0**62)),
                lambda: b.op(Op.TO_REAL, word()),
                lambda: b.op(Op.DRAW, word(), self.lane, b.const(1)),
                lambda: b.gather(pick([MIXED, SORTED, EMPTY]), self.index()),
                lambda: b.search(pick([SORTED, EMPTY]), word(), self.index(), self.index()),
                lambda: b.table((1.5, -2.0, -np.inf, 8.0), self.index()),
                lambda: b.element(self.local, self.index()),
                lambda: b.read(pick(self.totals)),
            ]
        )()
        {Type.REAL: self.reals, Type.WORD: self.words, Type.MASK: self.masks}[node.type].append(node)

    def effect(self):
        b, mask = self.b, self.random.choice(self.masks)
        match self.random.randrange(8):
            case 0:
                b.fail(b.both(mask, b.lt(self.real(), 0.0)), CellError.NUM)
            case 1:
                b.flag(b.both(b.active, mask), self.random.choice(list(Flag)))
            case 2:
                b.set_element(self.local, b.active, self.index(), self.real())
            case 3:
                place = b.sub(b.mul(self.lane, 2.0), 3.0)
                b.scatter(SCATTERED, b.active, place, self.random.choice(self.words))
            case _:
                total = self.random.choice(self.totals)
                b.write(total, b.add(b.mul(self.finite(1e9), 0.5), b.read(total)), b.active)

    def scoped(self, depth, *extra):
        sizes = [len(pool) for pool in (self.reals, self.words, self.masks)]
        self.reals += extra
        self.block(depth + 1)
        last = self.reals[-1]
        for pool, size in zip((self.reals, self.words, self.masks), sizes, strict=True):
            del pool[size:]
        return last

    def block(self, depth):
        b = self.b
        for _ in range(36 if depth == 0 else 7):
            roll = self.random.random()
            if roll < 0.07 and depth < 2:
                with b.branch(self.random.choice(self.masks)):
                    entered, inner = b.active, self.scoped(depth)
                self.reals.append(b.select(entered, inner, self.real()))
            elif roll < 0.11 and depth < 2:
                rounds = b.op(Op.FMOD, self.finite(), 5.0)
                b.repeat(lambda n, rounds=rounds: b.lt(n, rounds), lambda n: self.scoped(depth, n))
            else:
                self.effect() if roll < 0.35 else self.value()


def random_program(seed):
    writer = _Writer(seed)
    writer.block(0)
    b = writer.b
    reals = [*map(b.read, writer.totals), *writer.reals[-2:]]
    results = [b.select(b.eq(real, real), b.op(Op.AS_WORD, real), ERROR + 6) for real in reals]
    results += [writer.words[-1], b.select(writer.masks[-1], b.word(LOGICAL + 1), LOGICAL)]
    for slot, result in enumerate(results, RESULTS):
        b.store(slot, b.const(1), b.select(b.active, result, b.read(b.error)))
    return b.finish(RESULTS + OUTPUTS, 2)


def outcome(executor, program, lanes, **options):
    """The flags, and every buffer afterwards with the cells around its span."""
    generator = np.random.default_rng(lanes)
    mixed = np.round(generator.normal(3, 6, lanes + _MARGIN), 1).view(np.int64)
    others = generator.choice([BLANK, TEXT + 9, LOGICAL, ERROR + 7], len(mixed))
    mixed = np.where(generator.random(len(mixed)) < 0.2, others, mixed)
    contents = [mixed, np.sort(mixed), mixed[:0], *(np.full(lanes + 1, 77) for _ in range(1 + OUTPUTS))]
    spans = [Span(Span.of(np.pad(words, 2, constant_values=55)).buffer, 2, len(words)) for words in contents]
    flags = executor.run(program, spans, [3, -(2**40)], lanes, **options)
    return flags, [span.buffer.current().tolist() for span in spans]
