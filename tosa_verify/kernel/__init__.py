"""The trusted rules of a proof. A rule checks a step that it is handed, and never looks for one: `search` does that.

Start at `rule.py`, which says what a judgement is, and `statements.py`, which lists what a judgement can say.
docs/proofs.md lists the rules. These words are used throughout:

- The *source* is the program before the rewrite, and the *target* is the program after it. `old` is a value or an op
  of the source, and `new` is what replaces it.
- A *term* is a typed formula for one element of a tensor, such as `x[i, j] + 1`. Its *sort* is its type.
- An *index variable*, such as `i`, runs from 0 up to its *extent*. A *box* is a tuple of index variables, like a loop
  nest, and a *point* gives each of them a value.
- A *guard* is a condition on indices and sizes, such as `i < N - 1`, to which a statement is restricted.
- A *check* is a condition on values without which a run is undefined, such as "the divisor is not 0".
- A *freedom* is something that the specification leaves open for an op, such as the order of a float sum. A *choice*
  settles it. An *open* term is one whose value depends on such a choice.
- A *reliance* is an assumption that the report must show, such as "this operand is finite".
- The *meaning* of an op is its formula. An op without one is *opaque*, and can only be paired with the same op.
"""
