"""The endings of the file names that can hold an operator's code."""

HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh")
COMPILED = (
    *(".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".cl", ".mm"),
    *(".rs", ".go", ".f", ".f90", ".src", ".pyx"),
)
C_FAMILY = (*HEADERS, ".inl", ".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".cl", ".mm")
SEARCHED = (*HEADERS, *COMPILED, ".py", ".jl", "functions.yaml")
WITH_HASH_COMMENTS = (".py", ".pyx", ".jl", ".yaml", ".yml")
