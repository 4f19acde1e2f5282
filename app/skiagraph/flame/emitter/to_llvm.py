"""A shape as vector code for this processor, through Numba's LLVM binding.

Going through Numba's own compiler would take seconds for each new flame. This takes milliseconds.
"""

import struct
from functools import lru_cache

import llvmlite.binding as llvm
import numpy as np

from skiagraph.flame.emitter.graph import INPUTS, MOST_TURNS, Graph, Real, Step, apply, bodies
from skiagraph.flame.emitter.series import EXPANSIONS
from skiagraph.flame.emitter.shapes import Shape

LANES = 16  # wider than most registers, so that the processor has independent work while it waits
_REALS, _WORDS = f"<{LANES} x float>", f"<{LANES} x i32>"
_MASK = f"<{LANES} x i1>"
_ON_WORDS = {"word_add": "add", "word_subtract": "sub", "word_multiply": "mul", "and": "and", "or": "or"}
_ON_WORDS |= {"xor": "xor", "shift_left": "shl", "shift_right": "ashr"}
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"if_less": "olt", "if_at_most": "ole", "if_equal": "oeq"}
_INTRINSICS = {name: (name, 1) for name in ("sqrt", "floor", "trunc", "rint")}
_INTRINSICS |= {"abs": ("fabs", 1), "copysign": ("copysign", 2), "fused": ("fmuladd", 3)}
_ROOT_HALF = 0x3F3504F3  # the bits of sqrt(1/2), where a mantissa begins


def _words(*values: int) -> str:
    return "<" + ", ".join(f"i32 {(value + 2**31) % 2**32 - 2**31}" for value in values) + ">"


def _word(value: int) -> str:
    return _words(*[value] * LANES)


def _literal(value: float) -> str:
    with np.errstate(over="ignore"):
        digits = struct.pack(">d", np.float32(value)).hex()
    return "<" + ", ".join([f"float 0x{digits}"] * LANES) + ">"


class _Block:
    """A run of instructions. Each method returns the name of its result."""

    def __init__(self, prefix: str) -> None:
        self.lines: list[str] = []
        self.names: dict[int, str] = {}
        """Of the steps so far."""
        self._prefix, self._counters = prefix, "%counters"

    def put(self, instruction: str) -> str:
        name = f"%{self._prefix}{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def spread(self, kind: str, value: str) -> str:
        vector = f"<{LANES} x {kind}>"
        first = self.put(f"insertelement {vector} undef, {kind} {value}, i32 0")
        return self.put(f"shufflevector {vector} {first}, {vector} undef, {_WORDS} zeroinitializer")

    def bits(self, instruction: str, a: str, b: str | int) -> str:
        return self.put(f"{instruction} {_WORDS} {a}, {_word(b) if isinstance(b, int) else b}")

    def as_bits(self, value: str) -> str:
        return self.put(f"bitcast {_REALS} {value} to {_WORDS}")

    def as_reals(self, bits: str) -> str:
        return self.put(f"bitcast {_WORDS} {bits} to {_REALS}")

    def random(self, draw: int) -> str:
        """A hash of the call's key, the point's place and which draw this is."""
        state = self.bits("add", self._counters, draw * 0x9E3779B9)
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
            state = self.bits("mul", self.bits("xor", state, self.bits("lshr", state, shift)), factor)
        above_one = self.as_reals(self.bits("or", self.bits("lshr", state, 9), 0x3F800000))
        return self.put(f"fsub {_REALS} {above_one}, {_literal(1)}")

    def step(self, step: Step, operands: list[str]) -> str:
        operation, typed = step.operation, [f"{_REALS} {operand}" for operand in operands]
        if operation in _ARITHMETIC:
            return self.put(f"{_ARITHMETIC[operation]} contract {typed[0]}, {operands[1]}")
        if operation in _COMPARISONS:
            test = self.put(f"fcmp {_COMPARISONS[operation]} {typed[0]}, {operands[1]}")
            return self.put(f"select <{LANES} x i1> {test}, {typed[2]}, {typed[3]}")
        if operation in _INTRINSICS:
            return self.put(
                f"call {_REALS} @llvm.{_INTRINSICS[operation][0]}.v{LANES}f32({', '.join(typed)})"
            )
        if operation in INPUTS:
            return self.put(f"load {_REALS}, ptr %at_{operation}, align 4")
        if operation in _ON_WORDS:
            second = self.bits("and", operands[1], 31) if operation.startswith("shift") else operands[1]
            return self.bits(_ON_WORDS[operation], operands[0], second)
        match operation:
            case "word":
                return _word(step.value)
            case "to_word":
                return self.put(f"freeze {_WORDS} {self.put(f'fptosi {typed[0]} to {_WORDS}')}")
            case "from_word":
                return self.put(f"sitofp {_WORDS} {operands[0]} to {_REALS}")
            case "after":
                return self.put(f"load {_REALS}, ptr %carried{step.operands[1]}")
            case "lookup":
                places = self.bits(
                    "add", self.as_bits(operands[0]), self.put(f"fptosi {typed[1]} to {_WORDS}")
                )
                cells = self.put(f"getelementptr float, ptr %numbers, {_WORDS} {places}")
                found = "undef"
                for lane in range(LANES):
                    value = self.put(
                        f"load float, ptr {self.put(f'extractelement <{LANES} x ptr> {cells}, i32 {lane}')}"
                    )
                    found = self.put(f"insertelement {_REALS} {found}, float {value}, i32 {lane}")
                return found
            case "literal":
                return _literal(step.value)
            case "number":
                place = self.put(f"getelementptr float, ptr %numbers, i32 {step.value}")
                return self.spread("float", self.put(f"load float, ptr {place}"))
            case "random":
                return self.random(step.value[1])
            case "negate":
                return self.put(f"fneg {typed[0]}")
            case "to_odd":
                inward, inexact = (
                    self.put(f"fcmp {how} {typed[1]}, {_literal(0)}") for how in ("olt", "one")
                )
                less, odd = (
                    self.put(f"zext <{LANES} x i1> {test} to {_WORDS}") for test in (inward, inexact)
                )
                return self.as_reals(self.bits("or", self.bits("sub", self.as_bits(operands[0]), less), odd))
            case "power_of_two":
                return self.as_reals(self.bits("shl", self.as_bits(operands[0]), 23))
        shifted = self.bits("sub", self.as_bits(operands[0]), _ROOT_HALF)
        if operation == "exponent":
            return self.put(f"sitofp {_WORDS} {self.bits('ashr', shifted, 23)} to {_REALS}")
        return self.as_reals(self.bits("add", self.bits("and", shifted, 0x7FFFFF), _ROOT_HALF))

    def run(self, code: dict[int, Step], steps: dict[int, list[int]], loop: int = 0, mask: str = "") -> None:
        """The steps of a loop, or those outside any. `mask` holds the lanes that are in it."""
        for index in steps.get(loop, ()):
            if code[index].operation == "loop":
                self._loop(code, steps, index, mask)
            else:
                self.names[index] = self.step(code[index], [self.names[i] for i in code[index].operands])

    def _loop(self, code: dict[int, Step], steps: dict[int, list[int]], index: int, outer: str) -> None:
        """It turns while any lane wants to. The others keep their values."""
        (enter, again, *rest), names, lines = code[index].operands, self.names, self.lines
        leaves, firsts, nexts = rest[::3], rest[1::3], rest[2::3]

        def go_on(test: int, among: str) -> None:
            wanted = self.put(f"fcmp one {_REALS} {names[test]}, {_literal(0)}")
            wanted = self.put(f"and {_MASK} {wanted}, {among}") if among else wanted
            lines.append(f"store {_MASK} {wanted}, ptr %mask{index}")
            lines.append(f"br label %test{index}")

        lines += [f"store {_REALS} {names[b]}, ptr %carried{a}" for a, b in zip(leaves, firsts, strict=True)]
        go_on(enter, outer)
        lines.append(f"test{index}:")
        mask, turn = (
            self.put(f"load {_MASK}, ptr %mask{index}"),
            self.put(f"add i32 {self.put('load i32, ptr %turns')}, 1"),
        )
        some = self.put(f"icmp ne i{LANES} {self.put(f'bitcast {_MASK} {mask} to i{LANES}')}, 0")
        going = self.put(f"and i1 {some}, {self.put(f'icmp sle i32 {turn}, {MOST_TURNS}')}")
        lines += [
            f"br i1 {going}, label %turn{index}, label %done{index}",
            f"turn{index}:",
            f"store i32 {turn}, ptr %turns",
        ]
        before, salt = self._counters, self.spread("i32", self.put(f"mul i32 {turn}, {0x632BE5AB}"))
        self._counters = self.bits(
            "add", "%counters", salt
        )  # so that each turn has random numbers of its own
        names |= {leaf: self.put(f"load {_REALS}, ptr %carried{leaf}") for leaf in leaves}
        self.run(code, steps, code[index].value[1], mask)
        for leaf, value in zip(leaves, nexts, strict=True):
            kept = self.put(f"select {_MASK} {mask}, {_REALS} {names[value]}, {_REALS} {names[leaf]}")
            lines.append(f"store {_REALS} {kept}, ptr %carried{leaf}")
        go_on(again, mask)
        lines.append(f"done{index}:")
        self._counters, names[index] = before, ""


def source(shape: Shape) -> str:
    """`transform(numbers, points, pitch, count, key)` moves points in place, by whole vectors.

    `points` has a row for each of `INPUTS`, and `pitch` is from one row to the next.
    """
    graph = Graph()
    made: dict[int, Real] = {}
    for index, (operation, operands, value) in shape.code.items():
        given = [made[operand] for operand in operands]
        if operation in EXPANSIONS:
            made[index] = EXPANSIONS[operation](*given)
        elif value is None and given:
            made[index] = apply(operation, *given)
        else:
            made[index] = graph.add(Step(operation, tuple(each.index for each in given), value))
    results = {name: made[result].index for name, result in shape.results.items()}
    code, body, head = graph.code(results.values()), _Block("v"), _Block("h")
    body.run(code, bodies(code))
    first = head.spread("i32", head.put("add i32 %key, %i"))
    for row, name in enumerate(INPUTS):
        place = head.put(f"add i32 %i, {head.put(f'mul i32 %pitch, {row}')}")
        head.lines.append(f"%at_{name} = getelementptr float, ptr %points, i32 {place}")
    return "\n".join(
        [
            *(
                f"declare {_REALS} @llvm.{name}.v{LANES}f32({', '.join([_REALS] * count)})"
                for name, count in _INTRINSICS.values()
            ),
            "define void @transform(ptr %numbers, ptr %points, i32 %pitch, i32 %count, i32 %key)",
            "nounwind { start: %turns = alloca i32",
            *(f"%carried{i} = alloca {_REALS}" for i, step in code.items() if step.operation == "carried"),
            *(f"%mask{i} = alloca {_MASK}" for i, step in code.items() if step.operation == "loop"),
            "br label %loop",
            "loop: %i = phi i32 [0, %start], [%next, %step]",
            "store i32 0, ptr %turns",
            *head.lines,
            f"%counters = add {_WORDS} {first}, {_words(*range(LANES))}",
            *body.lines,
            *(f"store {_REALS} {body.names[i]}, ptr %at_{name}, align 4" for name, i in results.items()),
            "br label %step",
            f"step: %next = add i32 %i, {LANES}",
            "%more = icmp slt i32 %next, %count",
            "br i1 %more, label %loop, label %end",
            "end: ret void }",
        ]
    )


class Compiled:
    """Machine code, which lives as long as this does."""

    def __init__(self, shape: Shape) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        try:
            features = llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot ask on every system
            features = ""
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            llvm.get_host_cpu_name(), features, opt=2, jit=True
        )
        self._context = llvm.create_context()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source(shape), self._context), machine)
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("transform")

    def __del__(self) -> None:
        if hasattr(self, "_engine"):
            self._engine.close()  # before its context goes


compiled = lru_cache(maxsize=1024)(Compiled)
