"""The built-in ops. Apart from the spellings in `mlir`, no other code knows an op by its name.

Each dialect's package lists its ops by family. A family's module holds all that is known of its ops; see `family`.
"""

from tosa_verify.dialects.arith import ARITH, BUILTIN, MATH, UB
from tosa_verify.dialects.linalg import LINALG
from tosa_verify.dialects.scf import CF, SCF
from tosa_verify.dialects.tensor import TENSOR
from tosa_verify.dialects.tosa import TOSA
from tosa_verify.ir.dialect import Dialects

BUILT_IN = Dialects([TOSA, TENSOR, LINALG, SCF, CF, BUILTIN, ARITH, MATH, UB])
