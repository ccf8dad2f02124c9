"""The `scf` dialect, and the one op of `cf` that lowerings emit."""

from tosa_verify.ir.dialect import Dialect

SCF = Dialect._built_in("scf", __name__, control="for if while")
CF = Dialect._built_in("cf", __name__, assertions="assert")
