"""`arith`, `math`, and one op each of `builtin` and `ub`. They act on scalars, or on each element of tensors."""

from tosa_verify.ir.dialect import Dialect

ARITH = Dialect._built_in(
    "arith",
    __name__,
    constants="constant",
    floats="""addf bitcast cmpf divf extf fptosi fptoui maximumf maxnumf minimumf minnumf mulf negf remf subf truncf""",
    integers="""addi addui_extended andi ceildivsi ceildivui cmpi divsi divui extsi extui floordivsi index_cast
        index_castui maxsi maxui minsi minui muli mulsi_extended mului_extended ori remsi remui select shli shrsi shrui
        sitofp subi trunci uitofp xori""",
)
MATH = Dialect._built_in(
    "math",
    __name__,
    floats="absf ceil copysign cos erf exp floor fma log powf round roundeven rsqrt sin sqrt tanh trunc",
    integers="absi ctlz ctpop cttz",
)
UB = Dialect._built_in("ub", __name__, poison="poison")
BUILTIN = Dialect._built_in("builtin", __name__, integers="unrealized_conversion_cast")
