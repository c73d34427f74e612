from cavitas.codegen.arithmetic import LIBM
from cavitas.codegen.language import Language

_WORDS = """abstract baremodule begin break catch ccall const continue do else elseif end eval export false
finally for function global if import in include isa let local macro module mutable outer primitive public
quote return struct true try type using where while Base Core Main Float64 Int NaN Inf Real div"""


class Printer(Language):
    folder, source = "julia", "kernels.jl"
    test_command = "julia test/test_kernels.jl"

    functions = {name: name for name in LIBM} | {"atan2": "atan", "sign": "sign"}
    functions |= {"Abs": "abs", "Max": "max", "Min": "min"}
    reserved = frozenset(_WORDS.split()) | set(functions.values())
    nan = "NaN"
    power_sign = "^"
    branch_words = ("if {}", "elseif {}", "else", "end")
