"""FLOPs and bytes of an operator, for timing logs and IR alike. Unknown is None, never 0.

Tests compare these counts with PyTorch's ``FlopCounterMode`` and XLA's ``cost_analysis()``. They
differ on purpose in these cases:

- Weight gradient of a grouped convolution. Here: As much as the convolution. PyTorch leaves out the
  groups, and gives that many times more.
- Bias, softmax and other arithmetic. Here: In ``flops``, not in ``matrix_flops``. PyTorch does not
  count it.
- Attention with ``is_causal``. Here: Only the pairs that are not hidden, since kernels skip the
  others. PyTorch counts all, which is about twice as many.
- Padding at a convolution's borders. Here: Counts, as in PyTorch. In XLA's IR, up to one product of
  each input with each tap and with each result. XLA leaves it out.
- ``exp``, ``tanh`` and the like. Here: One FLOP each. XLA counts them apart, as transcendentals.
- Complex numbers. Here: The real operations. Both count a complex operation like a real one.
- A sum of n elements. Here: n. XLA: n − 1.
- A loop. Here: Every trip. XLA counts the body once.

Scales cost no FLOPs, and nor do the zeros that dilation or transposition insert. Reading a
broadcast costs the bytes of its source.
"""

from perfmodel.cost.dtypes import dtype_bits, dtype_name

__all__ = ["dtype_bits", "dtype_name"]
