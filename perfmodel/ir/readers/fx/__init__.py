"""Printed graphs of torch.fx, and so of torch.export and torch.compile.

An FX graph prints as Python code with one operator a line, or as a listing of nodes. Both are
parsed with `ast`, and nothing is ever run. `reader` finds the functions, `lowering` turns each line
into statements of PyTorch's operators, `signatures` restores the arguments that were left out,
`layers` spells out calls of ``torch.nn`` modules, and `annotations` reads types and symbolic sizes.
"""
