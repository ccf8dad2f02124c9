"""Only a rule makes a judgement, nothing changes one, and it counts only for its own programs."""

import ast
import copy
import pickle
from graphlib import TopologicalSorter
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.kernel.steps import a, b, both, context_of, plain_context, refines, reflexive, rejects
from tosa_verify import kernel
from tosa_verify.kernel import definedness, equality, reading, refinement, theorem
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Derivation, Judgement, ancestry, rule
from tosa_verify.kernel.statements import Defined, Equal, MayWrap
from tosa_verify.ops.tensors import anywhere

T = "tensor<4xi32>"
SUM = f"%r = tosa.add %x, %x : ({T}, {T}) -> {T}"


class Forged:
    """It has all the attributes of a judgement."""

    premises = hypotheses = obligations = ()

    def __init__(self, context, statement):
        self.context, self.statement = context, statement


def test_no_judgement_is_made_outside_a_rule(context):
    with pytest.raises(TypeError, match="only a rule"):
        Judgement()
    with pytest.raises(TypeError, match="only the kernel has rules"):
        rule(lambda _: Derivation(Equal(a, b)))
    for trusted in (Judgement, Reader, Context):
        with pytest.raises(TypeError, match="only the kernel"):
            type("Lying", (trusted,), {"statement": Equal(a, b)})
    with pytest.raises(AttributeError, match="cannot be changed"):
        copy.copy(reflexive(context, a))
    with pytest.raises((AttributeError, TypeError, pickle.PicklingError)):
        pickle.loads(pickle.dumps(reflexive(context, a)))


def test_what_only_looks_like_a_judgement_is_no_premise():
    context = context_of(f"%x: {T}", f"return %x : {T}", f"{SUM}\nreturn %x : {T}")
    reader, (op,) = Reader(context), context.target.graph.ops
    output = refinement.linked(reader, *both(context, "x"))
    with pytest.raises(TypeError, match="takes a judgement"):
        equality.symmetric(context, Forged(context, Equal(a, b)))
    with pytest.raises(TypeError, match="takes a judgement"):
        theorem.conclude(context, [output], [Forged(context, Defined(op))])
    with pytest.raises(TypeError, match="takes a judgement"):
        indices = list(map(anywhere, reader.computed_shapes(op)))
        definedness.defined(reader, op, indices, [], [Forged(context, MayWrap(op))])


def test_what_only_looks_like_a_reader_is_refused():
    context = context_of(f"%x: {T}, %y: {T}", f"return %x : {T}", f"return %y : {T}")
    (old,), (new,) = context.source.graph.outputs, context.target.graph.outputs
    resolved = reading.Resolved(old, up_to_zero_sign=False, same_bits=True)
    liar = SimpleNamespace(context=context, resolve=lambda _: resolved, have_one_shape=lambda *_: True)
    rejects(refinement.linked, liar, old, new)


def test_a_premise_is_of_the_kind_that_the_rule_takes(context):
    with pytest.raises(TypeError, match="states a Equal"):
        equality.symmetric(context, refinement.linked(Reader(context), *both(context)))


def test_the_objects_of_the_kernel_cannot_be_changed(context):
    proof = reflexive(context, a)
    attributes = [
        (proof, "statement"),
        (proof, "hypotheses"),
        (proof.statement, "target"),
        (context, "target"),
        (context.problem, "floats"),
        (context.assumptions, "facts"),
        (context.facts, "conds"),
        (context.source, "poisoned"),
        (Reader(context), "premises"),
    ]
    for owner, name in attributes:
        with pytest.raises(AttributeError):
            setattr(owner, name, getattr(owner, name))
        with pytest.raises(AttributeError):
            delattr(owner, name)
    for program in (context.source, context.target):
        assert {type(each).__name__ for each in vars(program).values()} == {
            "Graph",
            "bool",
            "mappingproxy",
            "frozenset",
        }


def test_a_judgement_of_other_programs_is_refused(context):
    rejects(equality.symmetric, plain_context(), reflexive(context, a))


def test_a_reader_cannot_bring_in_a_judgement_of_other_assumptions():
    first = context_of(f"%x: {T}", SUM, results=T)
    second = Context(first.assumptions)
    reader = Reader(second, [refines(first, *both(first))])
    rejects(refinement.linked, reader, *both(second))


def test_a_judgement_keeps_all_that_its_rule_was_handed():
    context = context_of(f"%x: {T}", SUM, results=T)
    link = refines(context, *both(context))
    again = refinement.linked(Reader(context, [link]), *both(context))
    assert ancestry([again]) == [*ancestry(link.premises), link, again]


def test_a_rule_takes_no_iterator_whose_premises_would_be_lost(context):
    goal, proof = Equal(a, a), reflexive(context, a)
    with pytest.raises(TypeError, match="no iterator"):
        equality.by_rewriting(context, goal, iter([proof]), proof)


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would go unseen"
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    return {path.stem: list(imported_by(path)) for path in Path(kernel.__file__).parent.glob("*.py")}


def test_the_files_of_the_kernel_import_in_no_circle(imports):
    inside = {
        name: {parts[2] for parts in used if parts[:2] == ["tosa_verify", "kernel"]}
        for name, used in imports.items()
    }
    order = list(TopologicalSorter(inside).static_order())
    assert order.index("rule") < order.index("theorem")


def test_the_kernel_imports_nothing_that_searches_or_runs(imports):
    packages = {parts[1] for used in imports.values() for parts in used if parts[0] == "tosa_verify"}
    assert "scalar" in packages and packages.isdisjoint({"search", "replays", "executor"})
