"""The `tensor`, `linalg` and `scf` dialects, and the two other ops that lowerings emit."""

from __future__ import annotations

from functools import partial

from tosa_verify.ir.opdefs import shape_rules, type_rules
from tosa_verify.ir.opdefs.model import (
    EFFECT,
    INTEGER,
    PLAIN,
    REDUCES,
    SHAPED_BY_TYPE,
    SIZES,
    STRING,
    Attribute,
    AttributeKind,
    Elements,
    Form,
    Port,
    declare,
    scalar,
    tensor,
    variadic,
)

_tensor, _scf = partial(declare, "tensor"), partial(declare, "scf")


def _indices(name: str) -> Port:
    return variadic(scalar(name, None, Elements.INDEX))


def _values(name: str) -> Port:
    return variadic(Port(name, Form.EITHER, None, Elements.ANY))


_SOURCE, _DEST, _RESULT = tensor("source", "T"), tensor("dest", "T"), [tensor("result", "T")]
_SCALAR, _SIZES, _RESULTS = scalar("scalar", "T"), _indices("sizes"), [_values("results")]
_INDEX, _CONDITION = scalar("index", None, Elements.INDEX), scalar("condition", None, Elements.BOOL)
_GROUPS = Attribute(AttributeKind.GROUPS)
_PER_AXIS = SIZES._replace(per_axis=1)

# Each open entry of a list of sizes takes the next of the variadic operands, in the order of the attributes.
DECLARED = [
    *_tensor("cast", [_SOURCE], _RESULT, PLAIN, rule=shape_rules.cast),
    *_tensor("dim", [_SOURCE, _INDEX], [_INDEX._replace(name="result")], PLAIN),
    # These two have a size for each `?` of the result.
    *_tensor("empty", [_SIZES], _RESULT, SHAPED_BY_TYPE, rule=shape_rules.empty),
    *_tensor("splat", [_SCALAR, _SIZES], _RESULT, SHAPED_BY_TYPE, rule=shape_rules.splat),
    *_tensor(
        "from_elements",
        [variadic(scalar("elements", "T"))],
        _RESULT,
        SHAPED_BY_TYPE,
        rule=shape_rules.from_elements,
    ),
    *_tensor("collapse_shape", [_SOURCE], _RESULT, PLAIN, rule=shape_rules.collapse, reassociation=_GROUPS),
    # Without `output_shape`, the result type gives the sizes, and one `?` in a group is inferred.
    *_tensor(
        "expand_shape",
        [_SOURCE, _SIZES],
        _RESULT,
        SHAPED_BY_TYPE,
        rule=shape_rules.expand,
        reassociation=_GROUPS,
        output_shape=SIZES.optional,
    ),
    *_tensor(
        "pad",
        [_SOURCE, _SIZES],
        _RESULT,
        PLAIN,
        regions=("body",),
        rule=shape_rules.pad,
        low=_PER_AXIS,
        high=_PER_AXIS,
    ),
    *_tensor(
        "extract", [_SOURCE, _indices("indices")], [scalar("result", "T")], PLAIN, rule=shape_rules.extract
    ),
    *_tensor("insert", [_SCALAR, _DEST, _indices("indices")], _RESULT, PLAIN, rule=shape_rules.insert),
    # The smaller type of a slice shows which axes of size 1 are dropped.
    *_tensor(
        "extract_slice",
        [_SOURCE, _indices("dynamic")],
        _RESULT,
        SHAPED_BY_TYPE,
        rule=shape_rules.extract_slice,
        offsets=SIZES,
        sizes=SIZES,
        strides=SIZES,
    ),
    *_tensor(
        "insert_slice",
        [_SOURCE, _DEST, _indices("dynamic")],
        _RESULT,
        PLAIN,
        rule=shape_rules.insert_slice,
        offsets=SIZES,
        sizes=SIZES,
        strides=SIZES,
    ),
    *_tensor(
        "concat", [variadic(tensor("inputs", "T"))], _RESULT, PLAIN, rule=shape_rules.concat, axis=INTEGER
    ),
    # Named ops become this one. The last operands are the initial values, one for each result.
    *declare(
        "linalg",
        "generic",
        [_values("operands")],
        [variadic(tensor("results", None))],
        REDUCES,
        regions=("body",),
        rule=type_rules.generic,
        indexing_maps=Attribute(AttributeKind.MAPS),
        iterator_types=Attribute(AttributeKind.ENUMS, cases=("parallel", "reduction")),
    ),
    *declare("linalg", "index", [], [_INDEX._replace(name="result")], PLAIN, dim=INTEGER),
    *_scf("if", [_CONDITION], _RESULTS, PLAIN, regions=("then", "else"), rule=type_rules.scf_if),
    # The body takes the counter, then the carried values.
    *_scf(
        "for",
        [*(scalar(name, "T", Elements.SIGNLESS) for name in ("lower", "upper", "step")), _values("inits")],
        _RESULTS,
        PLAIN,
        regions=("body",),
        rule=type_rules.scf_for,
    ),
    # `before` yields the condition, then the values that go on to `after` or become the results.
    *_scf(
        "while", [_values("inits")], _RESULTS, EFFECT, regions=("before", "after"), rule=type_rules.scf_while
    ),
    *declare("cf", "assert", [_CONDITION], [], EFFECT, msg=STRING),
    # Modelled from one integer to another of its width, where it keeps the bits.
    *declare(
        "builtin",
        "unrealized_conversion_cast",
        [_values("inputs")],
        _RESULTS,
        PLAIN,
        rule=type_rules.conversion_cast,
    ),
]
