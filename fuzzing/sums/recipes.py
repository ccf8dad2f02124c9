"""Ways to compute `use(scale * sum((f(x) + y) * w) + b + c)`, some of them right and many of them wrong.

A `Task` says which parts of that formula there are. A `Recipe` says how a program computes them.
"""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from fuzzing.sums.arithmetic import FORMATS, holds_all_of
from fuzzing.sums.function import Function, Tensor

# For each type of the inputs: the types of the result, and the accumulators.
_TYPES = {
    "f8E5M2": (("f16", "f16", "f32"), ("f16", "f16", "f32")),
    "f16": (("f16", "f16", "f16", "f32"), ("f16", "f16", "f32")),
    "bf16": (("bf16", "bf16", "f32"), ("f32", "f32", "bf16")),
    "f32": (("f32",), ("f32", "f32", "f32", "f16")),
    "i8": (("i32",), ("i32", "i32", "i32", "i16")),
    "i32": (("i32",), ("i32", "i32", "i32", "i16")),
}
# For each type of the inputs: the accumulators that TOSA has, each with the result of a convolution.
_DOT_PRODUCTS = {
    "f8E5M2": {"f16": "f16"},
    "f16": {"f16": "f16", "f32": "f16"},
    "bf16": {"f32": "bf16"},
    "f32": {"f32": "f32"},
    "i8": {"i32": "i32"},
}
_CONVOLUTIONS = ("channels", "width", "depthwise")


@dataclass(frozen=True, slots=True)
class Task:
    element: str
    result: str
    rows: int
    size: int
    function: str | None  # f
    has_y: bool
    weights: tuple[int, ...] | str | None  # constants, or "argument"
    scale: int | str | None  # a constant, or "argument"
    addends: int
    use: str

    @property
    def is_float(self) -> bool:
        return self.element in FORMATS


@dataclass(frozen=True, slots=True)
class Recipe:
    op: str  # what computes a sum; "adds" is a chain of elementwise additions
    accumulator: str
    order: str = "forward"
    split: str | None = None  # how the two halves of the sum are joined
    partial: str | None = None  # a type that the first half passes through
    padding: str | None = None
    b: str = "after"  # where each addend comes in
    c: str = "after"
    scale: str = "after"
    y: str = "inside"
    detour: str | None = None  # something beside the sum that may round or overflow
    second: str = "same"  # where a second use of the sum gets it from


def random_task(chance: random.Random) -> Task:
    element = chance.choice(("f8E5M2", "f16", "f16", "f16", "f16", "bf16", "f32", "i8", "i32"))
    has_y, addends = chance.random() < 0.12, chance.choice((0, 0, 1, 1, 2))
    size = chance.choice((1, 2, 2) if has_y else (1, 2, 3, 3) if addends else (1, 2, 3, 3, 4, 4))
    functions = ("abs", "negate", "square", *(("exp", "exp", "reciprocal") if element in FORMATS else ()))
    constants = tuple(chance.choice((0, 1, 1, 2, 3, -1)) for _ in range(size))
    uses = (
        "both",
        "equal",
        "sub",
        "also unbiased",
        "maximum",
        *(("reciprocal",) if element in FORMATS else ()),
    )
    return Task(
        element,
        chance.choice(_TYPES[element][0]),
        chance.choice((1, 1, 1, 2)),
        size,
        chance.choice(functions) if chance.random() < 0.2 else None,
        has_y,
        chance.choice((None, None, "argument", "argument", "argument", constants)),
        chance.choice(("argument", 2, 3)) if chance.random() < 0.15 else None,
        addends,
        chance.choice(uses) if chance.random() < 0.25 else "plain",
    )


def _choices(task: Task) -> dict[str, tuple[Any, ...]]:
    """The fields of a recipe that matter for this task, each with its values."""
    places = ("after", "after", "narrowed", "start", "start", "term")
    choices: dict[str, tuple[Any, ...]] = {
        "op": ("reduce", "reduce", "generic", "generic", "adds"),
        "accumulator": _TYPES[task.element][1],
        "padding": (None, "zeros", "zeros", "early zeros", "ones"),
    }
    if task.weights:
        choices["op"] += ("matmul", "matmul", *_CONVOLUTIONS)
        choices["padding"] += ("zero weight", "zero input", "stranger", "attribute")
    if task.size > 1:
        choices["order"] = ("forward", "reversed", "reversed", "rotated", "x reversed", "short", "repeated")
        choices["split"] = (None, "add", "add", "sum", "start", "narrowed")
    if task.addends:
        choices["b"] = places
    if task.addends > 1:
        choices["c"] = (*places, "before b", "with b")
    if task.scale:
        choices["scale"] = ("after", "x", "w", "terms")
    if task.has_y:
        choices["y"] = ("inside", "apart", "more terms")
    if task.use in ("both", "equal", "sub", "also unbiased"):
        choices["second"] = ("same", "again", "reversed", "reversed")
    return choices


def random_recipe(task: Task, chance: random.Random) -> Recipe:
    choices = _choices(task)
    recipe = Recipe(chance.choice(choices["op"]), chance.choice(choices["accumulator"]))
    unusual = {name: chance.choice(values) for name, values in choices.items() if chance.random() < 0.15}
    return replace(recipe, **unusual)


def rewritten(task: Task, recipe: Recipe, chance: random.Random) -> tuple[str, Recipe]:
    """The recipe with one to three fields changed, and what changed."""
    choices = _choices(task)
    changes = {}
    for name in chance.choices(list(choices), k=chance.choice((1, 1, 1, 2, 2, 3))):
        changes[name] = chance.choice([value for value in choices[name] if value != getattr(recipe, name)])
    if changes.get("split") and chance.random() < 0.4:
        changes["partial"] = chance.choice(("f16", "bf16", "f32") if task.is_float else ("i8", "i16"))
    if chance.random() < (0.04 if task.is_float else 0.25):
        changes["detour"] = chance.choice(("there and back", "negated twice", "cancelling terms"))
    told = ", ".join(f"{name}: {getattr(recipe, name)} to {value}" for name, value in changes.items())
    return told, replace(recipe, **changes)


class Cook:
    """Writes the program of one recipe. `results` are what its `function` returns."""

    def __init__(self, task: Task, recipe: Recipe) -> None:
        self._task, self._recipe = task, recipe
        self.function = f = Function()
        self._add, self._multiply = partial(self._binary, "add"), partial(self._binary, "mul")
        # TOSA's elementwise ops take neither 8-bit floats nor narrow integers.
        self._working = {"f8E5M2": "f16", "i8": "i32"}.get(task.element, task.element)
        self._wide = recipe.accumulator if task.is_float else "i32"
        self._x = f.argument("x", task.element, task.rows, task.size)
        self._y = f.argument("y", task.element, task.rows, task.size) if task.has_y else None
        self._w: Tensor | None = None
        if task.weights == "argument":
            self._w = f.argument("w", task.element, 1, task.size)
        elif isinstance(task.weights, tuple):
            self._w = f.constant(task.weights, task.element, (1, task.size))
        self._scale: Tensor | None = None
        if task.scale == "argument":
            self._scale = f.argument("scale", self._working, 1, 1)
        elif isinstance(task.scale, int):
            self._scale = f.constant([task.scale], self._working, (1, 1))
        self._addends = [f.argument(name, task.result, 1, 1) for name in "bc"[: task.addends]]
        self._stranger = f.argument("stranger", task.element, 1, 1)  # which the task does not need
        self.results = self._used(self._whole(recipe, self._addends))

    def _binary(self, op: str, left: Tensor, right: Tensor) -> Tensor:
        """In the type of the left operand, if TOSA allows that."""
        f = self.function
        element = left.element if left.element in ("f16", "bf16", "f32", "i32") else self._working
        return f.elementwise(op, f.cast(left, element), f.cast(right, element))

    def _used(self, total: Tensor) -> list[Tensor]:
        f, use, recipe = self.function, self._task.use, self._recipe
        if use == "plain":
            return [total]
        if use in ("maximum", "reciprocal"):
            if use == "maximum":
                total = f.elementwise("maximum", total, f.constant([0], total.element, (1, 1)))
            return [f.elementwise("reciprocal", total) if self._task.is_float else total]
        if use == "also unbiased":
            bare = self._whole(recipe, [])
            if recipe.second == "same":
                return [bare, reduce(self._add, self._addends, bare)]
            return [bare, total]
        other = replace(recipe, order="forward" if recipe.order == "reversed" else "reversed")
        second = total
        if recipe.second != "same":
            second = self._whole(other if recipe.second == "reversed" else recipe, self._addends)
        return [total, second] if use == "both" else [f.elementwise(use, total, second)]

    def _whole(self, recipe: Recipe, addends: list[Tensor]) -> Tensor:
        f = self.function
        placed = list(zip(addends, (recipe.b, recipe.c), strict=False))
        if len(addends) == 2 and recipe.c == "with b":
            placed = [(self._add(*addends), recipe.b)]
        elif len(addends) == 2 and recipe.c == "before b":
            placed = [(addends[1], "after"), placed[0]]
        if self._scale and recipe.scale == "after":  # an addend inside the sum would be scaled with it
            placed = [(addend, "narrowed" if place == "narrowed" else "after") for addend, place in placed]
        inner = [addend for addend, place in placed if place in ("start", "term")]
        start = inner.pop(0) if any(place == "start" for _, place in placed) else None
        if recipe.detour == "cancelling terms":
            stranger = f.cast(self._stranger, self._working)
            inner += [stranger, f.elementwise("negate", stranger)]
        if self._y and recipe.y == "apart":
            total = self._add(
                self._split(recipe, *self._factors(recipe, self._x, None), start, inner),
                self._split(recipe, *self._factors(replace(recipe, y="plain"), self._y, None), None, []),
            )
        else:
            total = self._split(recipe, *self._factors(recipe, self._x, self._y), start, inner)
        if self._scale and recipe.scale == "after":
            total = self._multiply(total, self._scale)
        total = reduce(self._add, (addend for addend, place in placed if place == "after"), total)
        total = f.cast(total, self._task.result)
        total = reduce(self._add, (addend for addend, place in placed if place == "narrowed"), total)
        if recipe.detour == "there and back":
            return self._binary("sub", self._add(total, self._stranger), self._stranger)
        if recipe.detour == "negated twice":
            return f.elementwise("negate", f.elementwise("negate", total))
        return total

    def _factors(self, recipe: Recipe, x: Tensor, y: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The two factors of each term, or the terms themselves and None."""
        f, w, function = self.function, self._w, self._task.function
        if recipe.padding == "early zeros":
            x, y, w = f.pad(x, 0), y and f.pad(y, 0), w and f.pad(w, 0)
        if function and recipe.y != "plain":
            x = f.cast(x, self._working)
            x = self._multiply(x, x) if function == "square" else f.elementwise(function, x)
        if y and recipe.y == "more terms":
            x, w = f.concat(x, f.cast(y, x.element)), w and f.concat(w, w)
        elif y:
            x = self._add(x, y)
        if self._scale and recipe.scale == "terms" and w:
            x, w = self._multiply(x, w), None
        if self._scale and recipe.scale == "w" and w:
            w = self._multiply(w, self._scale)
        elif self._scale and recipe.scale != "after":
            x = self._multiply(x, self._scale)
        if w and w.element != x.element:
            x, w = f.cast(x, self._working), f.cast(w, self._working)
        if recipe.order == "x reversed":
            x = f.reverse(x)
        else:
            x, w = self._reordered(recipe.order, x), w and self._reordered(recipe.order, w)
        return self._padded(recipe.padding, x, w)

    def _reordered(self, order: str, x: Tensor) -> Tensor:
        f, size = self.function, x.shape[1]
        match order:
            case "reversed":
                return f.reverse(x)
            case "rotated":
                return f.concat(f.columns(x, 1, size), f.columns(x, 0, 1))
            case "short":
                return f.columns(x, 0, size - 1)
            case "repeated":
                return f.concat(f.columns(x, 0, size - 1), f.columns(x, 0, 1))
        return x

    def _padded(self, padding: str | None, x: Tensor, w: Tensor | None) -> tuple[Tensor, Tensor | None]:
        f = self.function
        match padding:
            case "zeros":
                return f.pad(x, 0), w and f.pad(w, 0)
            case "ones":
                return f.pad(x, 1), w and f.pad(w, 0)
            case "zero weight" if w:
                return f.concat(x, f.columns(x, 0, 1)), f.pad(w, 0)
            case "zero input" | "attribute" if w:
                return x if padding == "attribute" else f.pad(x, 0), f.concat(w, f.columns(w, 0, 1))
            case "stranger" if w:
                return f.concat(x, f.cast(self._stranger, x.element)), f.pad(w, 0)
        return x, w

    def _split(
        self, recipe: Recipe, x: Tensor, w: Tensor | None, start: Tensor | None, more: list[Tensor]
    ) -> Tensor:
        f, middle = self.function, x.shape[1] // 2
        if recipe.split is None or middle == 0:
            return self._sum(x, w, start, more)
        first = self._sum(f.columns(x, 0, middle), w and f.columns(w, 0, middle), start, more)
        first = f.cast(f.cast(first, recipe.partial or first.element), first.element)
        rest = f.columns(x, middle, x.shape[1]), w and f.columns(w, middle, w.shape[1])
        if recipe.split == "start":
            return self._sum(*rest, first, [])
        second = self._sum(*rest, None, [])
        if recipe.split == "sum":
            return f.reduce_sum(f.concat(f.cast(first, self._wide), f.cast(second, self._wide)))
        return self._add(f.cast(first, self._task.result) if recipe.split == "narrowed" else first, second)

    def _sum(self, x: Tensor, w: Tensor | None, start: Tensor | None, more: list[Tensor]) -> Tensor:
        """Of the terms, the `start` and `more` terms. Where the recipe's op cannot do it, a reduction does."""
        f, op, accumulator, wide = self.function, self._recipe.op, self._recipe.accumulator, self._wide
        is_dot_product = w and not more and (op == "matmul" or op in _CONVOLUTIONS)
        is_listed = accumulator in _DOT_PRODUCTS.get(x.element, {})
        if is_dot_product and not is_listed and accumulator in ("f16", "f32"):
            x, w = f.cast(x, accumulator), w and f.cast(w, accumulator)
        narrowed = _DOT_PRODUCTS.get(x.element, {}).get(accumulator)
        is_convolution = (
            is_dot_product and narrowed and op in _CONVOLUTIONS and (not start or start.shape == (1, 1))
        )
        if w and w.shape[1] > x.shape[1] and (not is_convolution or op == "channels"):
            w = f.columns(w, 0, x.shape[1])
        if w and narrowed and is_convolution:
            bias = f.cast(start, narrowed) if start else f.constant([0], narrowed, (1, 1))
            return f.convolution(op, x, w, bias, accumulator)
        if w and narrowed and is_dot_product:
            total = f.matmul(x, w, accumulator)
            return self._add(total, start) if start else total
        if op == "generic" and not more:
            if not self._widens(x.element, accumulator):
                x, w = f.cast(x, accumulator), w and f.cast(w, accumulator)
            zero = None if start else f.constant([0], accumulator, (x.shape[0], 1))
            first = f.cast(start, accumulator) if start else zero
            assert first
            return f.generic(x, w, first)
        terms = self._multiply(f.cast(x, wide), w) if w else f.cast(x, wide)
        if extra := [f.cast(addend, wide) for addend in ([start, *more] if start else more)]:
            terms = f.concat(*extra, terms)
        if op == "adds":
            return reduce(self._add, [f.columns(terms, n, n + 1) for n in range(terms.shape[1])])
        return f.reduce_sum(terms)

    def _widens(self, narrow: str, wide: str) -> bool:
        return holds_all_of(wide, narrow) if self._task.is_float else int(wide[1:]) >= int(narrow[1:])
