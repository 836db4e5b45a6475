"""Plain loops for the jobs where numba lacks the NumPy call, or only copies its temporaries."""

import numpy as np


def inner(a, b):
    total = a[0] * 0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def norms(a):
    out = np.empty(len(a))
    for i in range(len(a)):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j] ** 2
        out[i] = np.sqrt(total)
    return out


def matmul(a, b):
    out = np.zeros((len(a), b.shape[1]), a.dtype)
    for i in range(len(a)):
        for k in range(len(b)):
            scale = a[i, k]
            for j in range(b.shape[1]):
                out[i, j] += scale * b[k, j]
    return out


def determinants(a):
    out = np.empty(len(a))
    for i in range(len(a)):
        m = a[i]
        out[i] = (
            m[0, 0] * (m[1, 1] * m[2, 2] - m[1, 2] * m[2, 1])
            - m[0, 1] * (m[1, 0] * m[2, 2] - m[1, 2] * m[2, 0])
            + m[0, 2] * (m[1, 0] * m[2, 1] - m[1, 1] * m[2, 0])
        )
    return out


def correlate(a, taps):
    out = np.zeros(len(a) - len(taps) + 1)
    for j in range(len(taps)):
        tap, shifted = taps[j], a[j:]
        for i in range(len(out)):
            out[i] += tap * shifted[i]
    return out


def polynomial(x, terms):
    out = np.zeros_like(x)
    for term in terms:
        for i in range(len(x)):
            out[i] = out[i] * x[i] + term
    return out


def pack_bits(bits):
    out = np.empty(len(bits) // 8, np.uint8)
    for i in range(len(out)):
        byte = 0
        for j in range(8):
            byte = 2 * byte + bits[8 * i + j]
        out[i] = byte
    return out


def counting_sort(a):
    counts = np.zeros(2 ** (8 * a.itemsize), np.int32)
    for value in a:
        counts[value] += 1
    out, at = np.empty_like(a), 0
    for value in range(len(counts)):
        for _ in range(counts[value]):
            out[at] = value
            at += 1
    return out


def stable_sort(a):
    return a[np.argsort(a, kind="mergesort")]


def distinct(a):
    return np.array(list(set(a)))


def equal_rows(a, b):
    out = np.empty(len(a), np.bool_)
    for i in range(len(a)):
        same = True
        for j in range(a.shape[1]):
            same &= a[i, j] == b[i, j]
        out[i] = same
    return out


def members(a, wanted):
    table = np.zeros(max(a.max(), wanted.max()) + 1, np.bool_)
    for value in wanted:
        table[value] = True
    return table[a]


def padded(a):
    out = np.zeros(len(a) + 16)
    for i in range(len(a)):
        out[i + 8] = a[i]
    return out
