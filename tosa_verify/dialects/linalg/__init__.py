"""The `linalg` dialect. Each named op is an expansion into `linalg.generic`, which `named` gives."""

from tosa_verify.ir.dialect import Dialect

LINALG = Dialect._built_in("linalg", __name__, generic="generic index")
