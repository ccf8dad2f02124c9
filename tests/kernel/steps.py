"""Small programs, terms and premises, for tests that call the kernel's rules one by one.

Each premise is really proved. `rejects` does not look at the reason, so a test that uses it fails once the only
condition that rejects its step is gone. `python -m benchmarks.side_conditions` checks that each has such a test.
"""

from dataclasses import replace

import pytest

from tosa_verify.checking.function import function_problem
from tosa_verify.ir import Spec
from tosa_verify.kernel import balance, equality, refinement, scalars
from tosa_verify.kernel.assumptions import Assumptions
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.programs import SOURCE_START, TARGET_START
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Rejected
from tosa_verify.kernel.statements import Equal
from tosa_verify.mlir import parse
from tosa_verify.scalar.terms import BOOL, F32, I8, Freedom, Source, choice, read, sort_named
from tosa_verify.search.comparison import Comparison
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.terms import lift

F16 = sort_named("f16")
EFFORT = 10**8


def rejects(rule, *arguments, **named):
    with pytest.raises(Rejected):
        rule(*arguments, **named)


def tensor(name, sort=I8, **traits):
    """Gives the element at an index."""
    source = Source(name, sort, **traits)
    return lambda *index: read(source, [lift(at) for at in index])


def index(name, extent):
    return index_variable(name, lift(extent))


def source_choice(what, *place, number=0):
    return choice(Freedom(what, SOURCE_START, (number,)), [lift(at) for at in place])


def target_choice(what, *place):
    return choice(Freedom(what, TARGET_START, (0,)), [lift(at) for at in place])


a, b, c = (tensor(name)() for name in "abc")
p, q = (tensor(name, BOOL)() for name in "pq")
f, g = (tensor(name, F16)() for name in "fg")
x, y = tensor("x"), tensor("y")
floats = tensor("floats", F32)
i, j, k = (index(name, 4) for name in "ijk")
nowhere = index("nowhere", 0)  # it has no value, so all that is said of it is true


def _function(arguments, body, results):
    """It returns `%r`, unless the body has a `return` of its own."""
    if "return" not in body:
        body += f"\nreturn %r : {results}"
    else:
        results = body.rpartition("return")[2].partition(":")[2]
    return parse(f"func.func @f({arguments}) -> ({results}) {{\n{body}\n}}", "test.mlir").functions["f"]


def problem_of(arguments, source, target=None, results="", **options):
    graphs = (_function(arguments, body, results) for body in (source, source if target is None else target))
    return replace(function_problem(*graphs, Spec()), **options)


def context_of(*programs, **options):
    return Context(Assumptions(problem_of(*programs, **options), Solver(Options())))


def plain_context(**options):
    """For steps about terms that were made by hand."""
    return context_of("%r: i8", "", results="i8", **options)


def named(program, name):
    (value,) = (each for each in program.places if each.name.lstrip("%") == name)
    return value


def both(context, name="r"):
    """The value of that name in each program."""
    return named(context.source, name), named(context.target, name)


def both_ops(context, name="r"):
    old, new = both(context, name)
    return context.source.producers[old], context.target.producers[new]


def reflexive(context, node):
    return equality.identical(context, Equal(node, node))


def solved(context, goal):
    return scalars.by_solver(context, goal, "a premise", EFFORT)


def searched(reader, goal):
    """For a premise that takes several steps."""
    tactics = Comparison(reader.context)
    tactics.reader = reader
    proof = tactics.prove(goal)
    assert proof is not None, goal
    return proof


def element_proofs(reader, old, new, **options):
    goals = refinement.element_goals(reader, old, new, **options)
    return searched(reader, goals.equal._replace(up_to_zero_sign=True)), searched(reader, goals.is_sound)


def refines(context, old, new, **options):
    reader = Reader(context)
    proofs = element_proofs(reader, old, new, **options)
    return refinement.same_elements(reader, old, new, *proofs, **options)


def vanishing(context, goal):
    return balance.vanishes_by_weights(context, goal, [], "a premise")


def balanced(context, goal):
    """For sums that have been written out, so that no summand has a box."""
    keys = [balance.Keyed(0, (), (), ())] * (len(goal.source) + len(goal.target))
    proofs = [vanishing(context, each.cancels) for each in balance.cancellations(goal, keys)]
    return balance.by_keys(context, goal, keys, proofs)
