"""Vector instructions for L1 distances between bytes. Numba's own loops are several times slower.

The functions work only inside kernels, and take memory addresses (`array.ctypes.data`), which lets one
search run over the mapped descriptors of many segments. Descriptors are a multiple of 64 bytes long.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 32
"""Points whose distances `block_distances` gives at once."""
ESTIMATES = 64
"""Points whose estimates `block_estimates` gives at once."""

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_BYTES, _WORDS, _SHORTS = ir.VectorType(_I8, 64), ir.VectorType(_I64, 8), ir.VectorType(_I16, ESTIMATES)
_SUMS_OF_DIFFERENCES = {"+avx512bw": ("avx512.psad.bw.512", 64), "+avx2": ("avx2.psad.bw", 32)}


class _Code:
    """Writes the body of an intrinsic."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.builder, self.features = builder, context.codegen().magic_tuple()[2].split(",")

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)

    def pointer(self, kind: Any, address: Any, index: Any, stride: Any) -> Any:
        offset = self.builder.mul(*(_I64(n) if isinstance(n, int) else n for n in (index, stride)))
        return self.builder.inttoptr(self.builder.add(address, offset), kind.as_pointer())

    def load(self, kind: Any, address: Any, index: Any, stride: Any) -> Any:
        return self.builder.load(self.pointer(kind, address, index, stride), align=1)

    def pick(self, lanes: Any, first: Any, second: Any = None) -> Any:
        return self.builder.shuffle_vector(
            first, second or first, ir.VectorType(_I32, len(lanes))(list(lanes))
        )

    def join(self, parts: list[Any]) -> Any:
        while len(parts) > 1:
            lanes = range(2 * parts[0].type.count)
            parts = [self.pick(lanes, *pair) for pair in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    def repeat(self, value: Any, count: int) -> Any:
        return self.pick(
            [0] * count, self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, _I32(0))
        )

    def larger(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.icmp_unsigned(">", a, b), a, b)

    def difference(self, a: Any, b: Any) -> Any:
        smaller = self.builder.select(self.builder.icmp_unsigned("<", a, b), a, b)
        return self.builder.sub(self.larger(a, b), smaller)

    def sums_of_eight(self, a: Any, b: Any) -> Any:
        """The L1 distances between eight runs of eight bytes: one instruction on recent x86 processors."""
        for feature, (name, width) in _SUMS_OF_DIFFERENCES.items():
            if feature in self.features:
                pieces = [range(first, first + width) for first in range(0, 64, width)]
                sums = ir.VectorType(_I64, width // 8)
                return self.join(
                    [self.call(f"llvm.x86.{name}", sums, self.pick(p, a), self.pick(p, b)) for p in pieces]
                )
        sums = self.difference(a, b)
        for wider in (_I16, _I32, _I64):
            kind = ir.VectorType(wider, sums.type.count // 2)
            halves = (self.pick(range(first, sums.type.count, 2), sums) for first in (0, 1))
            sums = self.builder.add(*(self.builder.zext(half, kind) for half in halves))
        return sums

    def add_to(self, total: Any, value: Any) -> None:
        self.builder.store(self.builder.add(self.builder.load(total), value), total)

    def store_and_compare(self, values: Any, out: Any, limit: Any) -> Any:
        self.builder.store(values, self.pointer(values.type, out, 0, 0), align=1)
        return self.compare(values, limit)

    def compare(self, values: Any, limit: Any) -> Any:
        """One bit for each value that is at most the limit."""
        count = values.type.count
        limits = self.repeat(self.builder.trunc(limit, values.type.element), count)
        bits = self.builder.bitcast(self.builder.icmp_unsigned("<=", values, limits), ir.IntType(count))
        return self.builder.zext(bits, _I64)


def _instruction(write: Callable[..., Any]) -> Callable[..., int]:
    """An intrinsic from integers to an integer."""

    def typed(_context: Any, *arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, values[0]), arguments, strict=True)
            return write(
                _Code(context, builder), *(context.cast(builder, *pair, types.int64) for pair in given)
            )

        return types.int64(types.StarArgTuple.from_types(arguments)), generate

    compiled: Callable[..., int] = intrinsic(typed)
    return compiled


@_instruction
def distance(code: _Code, first: Any, second: Any, length: Any) -> Any:
    """The L1 distance between two descriptors."""
    total = cgutils.alloca_once_value(code.builder, _WORDS(None))
    with cgutils.for_range(code.builder, code.builder.lshr(length, _I64(6))) as loop:
        code.add_to(
            total, code.sums_of_eight(*(code.load(_BYTES, a, loop.index, 64) for a in (first, second)))
        )
    return code.call("llvm.vector.reduce.add.v8i64", _I64, code.builder.load(total))


@_instruction
def block_distances(code: _Code, block: Any, query: Any, length: Any, out: Any, limit: Any) -> Any:
    """Write a query's int64 distances to a block of [length / 8, BLOCK, 8] bytes, and mark the near ones."""
    builder = code.builder
    totals = [cgutils.alloca_once_value(builder, _WORDS(None)) for _ in range(BLOCK // 8)]
    with cgutils.for_range(builder, builder.lshr(length, _I64(3))) as loop:
        eight = builder.bitcast(code.repeat(code.load(_I64, query, loop.index, 8), 8), _BYTES)
        for group, total in enumerate(totals):
            points = code.load(_BYTES, builder.add(block, _I64(64 * group)), loop.index, 8 * BLOCK)
            code.add_to(total, code.sums_of_eight(eight, points))
    return code.store_and_compare(code.join([builder.load(total) for total in totals]), out, limit)


@_instruction
def block_estimates(
    code: _Code, table: Any, stride: Any, query: Any, pivots: Any, out: Any, limit: Any
) -> Any:
    """Write max |d(query, pivot) - d(pivot, point)| for ESTIMATES points, and mark the low ones.

    All are uint16. `table` has a row for each pivot, `stride` bytes apart; `query` has a value for each.
    """
    most = cgutils.alloca_once_value(code.builder, _SHORTS(None))
    with cgutils.for_range(code.builder, pivots) as loop:
        own = code.repeat(code.load(_I16, query, loop.index, 2), ESTIMATES)
        gap = code.difference(own, code.load(_SHORTS, table, loop.index, stride))
        code.builder.store(code.larger(code.builder.load(most), gap), most)
    return code.store_and_compare(code.builder.load(most), out, limit)


@_instruction
def count_up_to(code: _Code, values: Any, count: Any, limit: Any) -> Any:
    """How many uint16 values are at most the limit. The rest of the last block must be higher."""
    builder = code.builder
    total = cgutils.alloca_once_value(builder, _I64(0))
    with cgutils.for_range(
        builder, builder.udiv(builder.add(count, _I64(ESTIMATES - 1)), _I64(ESTIMATES))
    ) as loop:
        low = code.compare(code.load(_SHORTS, values, loop.index, 2 * ESTIMATES), limit)
        code.add_to(total, builder.ctpop(low))
    return builder.load(total)


@_instruction
def lowest_bit(code: _Code, bits: Any) -> Any:
    return code.builder.cttz(bits, ir.IntType(1)(0))


@_instruction
def word_at(code: _Code, address: Any) -> Any:
    return code.load(_I64, address, 0, 0)


@_instruction
def prefetch(code: _Code, address: Any) -> Any:
    code.call("llvm.prefetch.p0", ir.VoidType(), code.pointer(_I8, address, 0, 0), _I32(0), _I32(3), _I32(1))
    return address
