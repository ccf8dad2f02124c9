"""Terms as SMT-LIB text over bit vectors and IEEE floats, operation for operation."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.scalar import division
from tosa_verify.scalar.numeric import DIRECTED
from tosa_verify.scalar.terms import OPAQUE, Kind, Sort, Term, constant, subterms

_TEMPLATES = {
    Kind.ADD: "(bvadd {0} {1})",
    Kind.SUB: "(bvsub {0} {1})",
    Kind.MUL: "(bvmul {0} {1})",
    Kind.SDIV: "(bvsdiv {0} {1})",
    Kind.UDIV: "(bvudiv {0} {1})",
    Kind.SREM: "(bvsrem {0} {1})",
    Kind.UREM: "(bvurem {0} {1})",
    Kind.FLOORDIV: (
        "(ite (and (distinct {1} {zero}) (distinct (bvsrem {0} {1}) {zero}) (bvslt (bvxor {0} {1}) {zero}))"
        " (bvsub (bvsdiv {0} {1}) {one}) (bvsdiv {0} {1}))"
    ),
    Kind.SMULHI: "({high} (bvmul ((_ sign_extend {bits}) {0}) ((_ sign_extend {bits}) {1})))",
    Kind.UMULHI: "({high} (bvmul ((_ zero_extend {bits}) {0}) ((_ zero_extend {bits}) {1})))",
    Kind.AND: "(bvand {0} {1})",
    Kind.OR: "(bvor {0} {1})",
    Kind.XOR: "(bvxor {0} {1})",
    Kind.SHL: "(bvshl {0} {1})",
    Kind.LSHR: "(bvlshr {0} {1})",
    Kind.ASHR: "(bvashr {0} {1})",
    Kind.SMAX: "(ite (bvslt {0} {1}) {1} {0})",
    Kind.SMIN: "(ite (bvslt {0} {1}) {0} {1})",
    Kind.UMAX: "(ite (bvult {0} {1}) {1} {0})",
    Kind.UMIN: "(ite (bvult {0} {1}) {0} {1})",
    Kind.EQ: "(ite (= {0} {1}) #b1 #b0)",
    Kind.SLT: "(ite (bvslt {0} {1}) #b1 #b0)",
    Kind.ULT: "(ite (bvult {0} {1}) #b1 #b0)",
    Kind.ADD_FITS: "(ite (= (bvadd ({wider} {0}) ({wider} {1})) ({wider} (bvadd {0} {1}))) #b1 #b0)",
    Kind.SUB_FITS: "(ite (= (bvsub ({wider} {0}) ({wider} {1})) ({wider} (bvsub {0} {1}))) #b1 #b0)",
    Kind.SEXT: "((_ sign_extend {growth}) {0})",
    Kind.ZEXT: "((_ zero_extend {growth}) {0})",
    Kind.TRUNC: "((_ extract {top} 0) {0})",
    Kind.SITOFP: "((_ to_fp {format}) RNE {0})",
    Kind.UITOFP: "((_ to_fp_unsigned {format}) RNE {0})",
    Kind.FCONVERT: "((_ to_fp {format}) RNE {0})",
    Kind.FPTOSI: "((_ fp.to_sbv {bits}) RTZ {0})",
    Kind.FPTOUI: "((_ fp.to_ubv {bits}) RTZ {0})",
    Kind.FADD: "(fp.add RNE {0} {1})",
    Kind.FSUB: "(fp.sub RNE {0} {1})",
    Kind.FMUL: "(fp.mul RNE {0} {1})",
    Kind.FDIV: "(fp.div RNE {0} {1})",
    Kind.FNEG: "(fp.neg {0})",
    Kind.FABS: "(fp.abs {0})",
    Kind.FROUND: "(fp.roundToIntegral {data} {0})",
    Kind.FMAX: "(ite (or (fp.isNaN {0}) (fp.gt {0} {1}) (and (fp.eq {0} {1}) (fp.isPositive {0}))) {0} {1})",
    Kind.FMIN: "(ite (or (fp.isNaN {0}) (fp.lt {0} {1}) (and (fp.eq {0} {1}) (fp.isNegative {0}))) {0} {1})",
    Kind.FMAXNUM: "(ite (or (fp.isNaN {1}) (fp.gt {0} {1}) (and (fp.eq {0} {1}) (fp.isPositive {0}))) {0} {1})",
    Kind.FMINNUM: "(ite (or (fp.isNaN {1}) (fp.lt {0} {1}) (and (fp.eq {0} {1}) (fp.isNegative {0}))) {0} {1})",
    Kind.FEQ: "(ite (fp.eq {0} {1}) #b1 #b0)",
    Kind.FLT: "(ite (fp.lt {0} {1}) #b1 #b0)",
    Kind.ISNAN: "(ite (fp.isNaN {0}) #b1 #b0)",
    Kind.EITHER_ZERO: (
        "(ite (and (fp.isZero {0}) (= {2} #b1)) (ite (= {1} #b1) (fp.neg (fp.abs {0})) (fp.abs {0})) {0})"
    ),
    Kind.SELECT: "(ite (= {0} #b1) {1} {2})",
}
_INF, _NAN = math.inf, math.nan
# For each function, arguments with their results. A NaN gives a NaN.
SPECIAL_VALUES: dict[str, tuple[tuple[float, float], ...]] = {
    "cos": ((0.0, 1.0), (-0.0, 1.0), (_INF, _NAN), (-_INF, _NAN)),
    "erf": ((0.0, 0.0), (-0.0, -0.0), (_INF, 1.0), (-_INF, -1.0)),
    "exp": ((0.0, 1.0), (-0.0, 1.0), (_INF, _INF), (-_INF, 0.0)),
    "log": ((0.0, -_INF), (-0.0, -_INF), (_INF, _INF), (-_INF, _NAN)),
    "rsqrt": ((0.0, _INF), (-0.0, -_INF), (_INF, 0.0), (-_INF, _NAN)),
    "sin": ((0.0, 0.0), (-0.0, -0.0), (_INF, _NAN), (-_INF, _NAN)),
    "sqrt": ((0.0, 0.0), (-0.0, -0.0), (_INF, _INF), (-_INF, _NAN)),
    "tanh": ((0.0, 0.0), (-0.0, -0.0), (_INF, 1.0), (-_INF, -1.0)),
}
# This format has no infinity, and SMT-LIB no such format. Its values are held in f16, where all are exact.
FINITE_ONLY = "f8E4M3FN"
_EXACT = (
    Kind.SELECT,
    Kind.EITHER_ZERO,
    Kind.FMAX,
    Kind.FMIN,
    Kind.FMAXNUM,
    Kind.FMINNUM,
    Kind.FNEG,
    Kind.FABS,
)


def _format(sort: Sort) -> str:
    exponent, fraction = FLOAT_FORMATS["f16" if sort.name == FINITE_ONLY else sort.name]
    return f"{exponent} {fraction + 1}"


def sort_text(sort: Sort) -> str:
    return f"(_ FloatingPoint {_format(sort)})" if sort.is_float else f"(_ BitVec {sort.bits})"


def literal(node: Term) -> str:
    number, sort = node.number, node.sort
    if not sort.is_float:
        return f"(_ bv{number % (1 << sort.bits)} {sort.bits})"
    return f"((_ to_fp {_format(sort)}) RNE ((_ to_fp 11 53) #x{struct.pack('>d', number).hex()}))"


def _counted(kind: Kind, value: str, bits: int) -> str:
    text = f"(_ bv{bits if kind is Kind.CLZ else 0} {bits})"
    for position in range(bits):
        bit = f"((_ extract {position} {position}) {value})"
        if kind is Kind.CLZ:
            text = f"(ite (= {bit} #b1) (_ bv{bits - 1 - position} {bits}) {text})"
        else:
            text = f"(bvadd ((_ zero_extend {bits - 1}) {bit}) {text})"
    return text


def _formula(node: Term, args: Sequence[str]) -> str | None:
    """For a function that SMT-LIB has, on formats that it has."""
    if FINITE_ONLY in (node.sort.name, node.args[0].sort.name):
        return None
    if node.data == "bitcast" and not node.args[0].sort.is_float:
        return f"((_ to_fp {_format(node.sort)}) {args[0]})"
    return (
        f"((_ to_fp {_format(node.sort)}) {DIRECTED[node.data]} {args[0]})" if node.data in DIRECTED else None
    )


def _remainder(node: Term, args: Sequence[str], unknown: str) -> str:
    """C's `fmod`. SMT-LIB's `fp.rem` is another function, and its circuit is too large for a solver.

    This is exact for a quotient below 2, for a constant power of two as the divisor, and for all special values.
    Otherwise the magnitude is `unknown`, a function of the operands' magnitudes, but below the divisor's.
    """
    dividend, divisor = (f"(fp.abs {arg})" for arg in args)
    zero, nan = (literal(constant(number, node.sort)) for number in (0.0, _NAN))
    if node.args[1].number in (1, -1):  # the commonest divisor, for which the solver is spared a division
        size = f"(fp.sub RNE {dividend} (fp.roundToIntegral RTZ {dividend}))"
    elif math.frexp(abs(node.args[1].number or 0))[0] == 0.5:
        quotient = f"(fp.roundToIntegral RTZ (fp.div RNE {dividend} {divisor}))"
        rest = f"(fp.sub RNE {dividend} (fp.mul RNE {quotient} {divisor}))"
        size = f"(ite (fp.isInfinite {quotient}) {zero} {rest})"
    else:
        once = f"(fp.sub RNE {dividend} {divisor})"
        size = f"(ite (fp.lt (fp.abs {unknown}) {divisor}) (fp.abs {unknown}) {zero})"
        size = f"(ite (fp.lt {dividend} {divisor}) {dividend} (ite (fp.lt {once} {divisor}) {once} {size}))"
    is_nan = f"(or (fp.isNaN {args[0]}) (fp.isInfinite {args[0]}) (fp.isNaN {args[1]}) (fp.isZero {args[1]}))"
    return f"(ite {is_nan} {nan} (ite (fp.isNegative {args[0]}) (fp.neg {size}) {size}))"


def _definition(node: Term, call: str, args: Sequence[str]) -> str | None:
    """What is known of a function that reads a float's bits. Of a NaN's, that is at most that they are a NaN's."""
    source = node.args[0].sort
    if node.data == "copysign":
        magnitude = f"(fp.abs {args[0]})"
        signed = f"(ite (fp.isNegative {args[1]}) (fp.neg {magnitude}) {magnitude})"
        return f"(or (fp.isNaN {args[1]}) (= {call} {signed}))"
    if node.data == "bitcast" and not node.sort.is_float and source.name != FINITE_ONLY:
        return f"(= ((_ to_fp {_format(source)}) {call}) {args[0]})"
    if node.data == "nan_bits" and not node.sort.is_float and node.args[1].data == "bitcast":
        read = node.args[1].args[0].sort
        return None if read.name == FINITE_ONLY else f"(fp.isNaN ((_ to_fp {_format(read)}) {call}))"
    return None


class Script:
    """Declares `roots`. Names follow the order of the terms alone, so terms of one shape give one text."""

    def __init__(self, roots: Sequence[Term]) -> None:
        self.names: dict[Term, str] = {}
        self.variables: list[Term] = []
        self.has_floats = self.has_functions = False
        self.is_computable = True  # whether `numeric` knows the one value of each function in it
        self._lines: dict[str, None] = {}
        nodes = subterms(roots)
        facts = [fact for node in nodes for fact in division.facts_about(node)]
        for node in subterms([*roots, *facts]) if facts else nodes:
            self._define(node)
        self._lines.update((f"(assert (= {self.names[fact]} #b1))", None) for fact in facts)

    @property
    def text(self) -> str:
        return "\n".join([*self._lines, ""])

    def _define(self, node: Term) -> None:
        self.has_floats |= node.sort.is_float
        if node.kind is Kind.CONSTANT:
            self.names[node] = literal(node)
            return
        name = self.names[node] = f"t{len(self.names)}"
        if node.kind in OPAQUE:
            self.variables.append(node)
            self._lines[f"(declare-const {name} {sort_text(node.sort)})"] = None
            return
        args = [self.names[arg] for arg in node.args]
        rounds = node.sort.name == FINITE_ONLY and node.kind not in _EXACT
        if node.kind is Kind.FUNCTION and (formula := _formula(node, args)):
            body = formula
        elif node.kind is Kind.FUNCTION and node.data == "remainder" and not rounds:
            body = _remainder(node, args, self._call(node, [f"(fp.abs {arg})" for arg in args]))
        elif node.kind is Kind.FUNCTION or rounds:
            body = self._call(node, args)
        elif node.kind in (Kind.CLZ, Kind.POPCOUNT):
            body = _counted(node.kind, args[0], node.sort.bits)
        else:
            bits = node.sort.bits
            body = _TEMPLATES[node.kind].format(
                *args,
                bits=bits,
                top=bits - 1,
                growth=bits - node.args[0].sort.bits,
                zero=f"(_ bv0 {bits})",
                one=f"(_ bv1 {bits})",
                high=f"(_ extract {2 * bits - 1} {bits})",
                wider="(_ sign_extend 1)",
                format=_format(node.sort) if node.sort.is_float else "",
                data=node.data,
            )
        self._lines[f"(define-fun {name} () {sort_text(node.sort)} {body})"] = None

    def _call(self, node: Term, args: Sequence[str]) -> str:
        self.has_functions = True
        self.is_computable &= node.data == "remainder"
        name = "_".join(map(str, (node.kind, node.data, *(arg.sort for arg in node.args), node.sort)))
        sorts = " ".join(sort_text(arg.sort) for arg in node.args)
        self._lines[f"(declare-fun {name} ({sorts}) {sort_text(node.sort)})"] = None
        if node.data in SPECIAL_VALUES and node.sort.name != FINITE_ONLY:
            for pair in (*SPECIAL_VALUES[node.data], (_NAN, _NAN)):
                argument, result = (literal(constant(number, node.sort)) for number in pair)
                self._lines[f"(assert (= ({name} {argument}) {result}))"] = None
        call = f"({name} {' '.join(args)})"
        if definition := _definition(node, call, args):
            self._lines[f"(assert {definition})"] = None
        return call


def parse_value(item: str | list[object], sort: Sort) -> int | float:
    """A solver's value for a term of that sort, from its tokens."""

    def natural(text: object) -> int:
        return int(str(text)[2:], 2 if str(text)[1] == "b" else 16)

    if not sort.is_float:
        return constant(natural(item) if isinstance(item, str) else int(str(item[1])[2:]), sort).data  # type: ignore[no-any-return]
    if item[0] == "_":
        return {"+zero": 0.0, "-zero": -0.0, "+oo": _INF, "-oo": -_INF, "NaN": _NAN}[str(item[1])]
    sign, exponent, fraction = map(natural, item[1:])
    exponent_bits, precision = map(int, _format(sort).split())
    if exponent == (1 << exponent_bits) - 1:
        return _NAN if fraction else -_INF if sign else _INF
    digits = fraction + (1 << precision - 1 if exponent else 0)
    return math.ldexp(digits, max(exponent, 1) - (1 << exponent_bits - 1) + 2 - precision) * (
        -1.0 if sign else 1.0
    )
