"""Past these, the reader refuses a file."""

MAX_FILE_BYTES = 1 << 30
MAX_NESTING = 64
MAX_RANK = 32
MAX_CONSTANT_ELEMENTS = 1 << 28  # a splat is never expanded, so it may be of any size
MAX_RESULTS = 1024
MAX_AFFINE_OPERATORS = 48
# In characters: what aliases add to one alias's definition, and to a whole chunk.
MAX_ALIAS_GROWTH = 1 << 22
MAX_ALIAS_EXPANSION = 1 << 28
