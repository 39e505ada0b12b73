"""A float64 program's pair stage as one native loop, which keeps its values in registers.

It has the interpreter's signature and does the same arithmetic, so the results agree to the bit.
Kernel sums are 1.4 to 2.4 times as fast. In double-double, arithmetic and not loads take the time.
"""

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from .expression import Op
from .instructions import INSTRUCTIONS, interpreter, places, sweeping
from .lanes import WIDTH, Lanes, Memory
from .program import Program

_ABREAST = 4


class Native:
    """The code at `address` lasts as long as this object does."""

    @global_compiler_lock
    def __init__(self, program: Program) -> None:
        # Numba's processor and not the host's, since its settings can correct a misreported one.
        triple, name, features = cpu_target.target_context.codegen().magic_tuple()
        target = llvm.Target.from_triple(triple)
        processor = target.create_target_machine(name, features, opt=1, jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(_source(program)), processor)
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("execute")


def _source(program: Program) -> str:
    whole, reals = ir.IntType(64), ir.DoubleType().as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [whole.as_pointer(), *[whole] * 4, reals])
    function = ir.Function(ir.Module(), kind, "execute")
    builder = ir.IRBuilder(function.append_basic_block())
    _, _, stop, vectors, row, data = function.args
    with builder.if_then(builder.icmp_signed("<", stop, whole(len(program.code)))):  # another stage
        builder.call(builder.inttoptr(whole(interpreter(1)), kind.as_pointer()), function.args)
        builder.ret_void()

    memory, held = Memory(builder, data), dict[int, Lanes]()
    with sweeping(builder, vectors, _ABREAST) as indices:

        def value(address: int, stride: int) -> Lanes:
            if address not in held:
                return memory.load(*places(builder, indices, whole(address), whole(stride)))
            return held[address]

        for op, target, *words in program.code[program.stages[-2] :].tolist():
            if op == Op.PICK:
                picked = memory.load_one(builder.add(whole(words[0]), row))
                held[target] = Lanes(builder, [*picked.vectors] * _ABREAST)
            else:
                instruction = INSTRUCTIONS[op]
                operands = ((value(*words[2 * k : 2 * k + 2]),) for k in range(instruction.arity))
                (held[target],) = instruction.formula(*operands)
        for output in program.outputs.tolist():
            memory.store(held[output], *places(builder, indices, whole(output), whole(WIDTH)))
    builder.ret_void()
    return str(function.module)
