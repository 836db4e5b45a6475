"""The matrix product.

One generator writes the kernels of every type. They differ in how they are loaded, and in the
instruction that multiplies:

- int8 with VNNI: ``vpdpbusd``. It wants unsigned weights, so they get 128 added, and the excess is
  taken off the sums.
- int8 otherwise: widened to int16, then ``vpmaddwd``. The faster ``vpmaddubsw`` saturates.
- bfloat16 with AVX-512 BF16: ``vdpbf16ps``.
- The other narrow types: widened to float32, then a fused multiply-add.
"""
