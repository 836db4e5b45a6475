"""Synthetic sources, laid out by PyTorch's and NumPy's rules."""

import pandas as pd

import cochange as cc
import perfmodel as pm

NATIVE = "aten/src/ATen/native/"
TABLE = """\
- func: blend.Tensor(Tensor a) -> Tensor
  structured_delegate: blend.out

- func: blend.out(Tensor a, Tensor(a!) out) -> Tensor(a!)
  dispatch:
    CPU, CUDA: blend_out

- func: plain(Tensor a) -> Tensor

- func: twin(Tensor a) -> Tensor
  dispatch:
    CPU: twin_all

- func: twin.dim(Tensor a, int dim) -> Tensor
  dispatch:
    CPU: twin_dim
"""


def found(history, *operators, **columns):
    table = pd.DataFrame({"operator": operators}).assign(m=8, n=8, k=8, seconds=1.0)
    rules = pm.map_operators(pm.read_calls(table).assign(**columns), history).rules
    files = {rule.when["operator"][0]: rule.files for rule in rules}
    return [" ".join(f"{to.path}:{to.function}" for to in files[name]) for name in operators]


def kernel(name):
    return f"void {name}(Iter& it) {{\n}}\nREGISTER_DISPATCH(blend_stub, &{name})\n"


def test_pytorch_goes_through_its_table_and_stubs(repo):
    files = {
        "native_functions.yaml": TABLE,
        "Ops.cpp": "TORCH_IMPL_FUNC(blend_out) (Tensor a) {\n  blend_stub(a);\n}\n"
        "Tensor plain(Tensor a) {\n}\nTensor twin_all(Tensor a) {\n}\n",
        "Dims.cpp": "Tensor twin_dim(Tensor a) {\n}\n",
        "cpu/Kernels.cpp": kernel("mix"),
        "cuda/Kernels.cu": kernel("mix_cuda"),
        "cuda/Getter.cpp": "int blend() {\n}\n",
    }
    repo.commit(files={NATIVE + path: text for path, text in files.items()})
    history = cc.mine(repo)
    assert found(history, "aten::blend", "aten::plain", "aten::twin", "aten::twin.dim") == [
        f"{NATIVE}cpu/Kernels.cpp:mix",
        f"{NATIVE}Ops.cpp:plain",
        "",
        f"{NATIVE}Dims.cpp:twin_dim",
    ]
    assert found(history, "aten::blend", device="gpu") == [f"{NATIVE}cuda/Kernels.cu:mix_cuda"]


def test_numpy_goes_to_a_typed_loop_a_python_function_or_the_c_behind_it(repo):
    loop = "/**begin repeat\n * #T = FLOAT, DOUBLE#\n */\nvoid\n@T@_blend(char **a)\n{\n}\n"
    files = {
        "__init__.py": "",
        "_core/src/umath/loops.c.src": loop + "/**end repeat**/\n",
        "_core/src/multiarray/items.c": "int\nPyArray_ArgRank(int a)\n{\n}\n",
        "_core/fromnumeric.py": "def argrank(a):\n    return _wrapfunc(a, 'argrank')\n",
        "_core/defchararray.py": "def blend(a): pass\ndef size(a): pass\n",
        "lib/_shapes.py": "def size(a): pass\n",
        "linalg/_linalg.py": "def size(a): pass\n",
    }
    repo.commit(files={f"numpy/{path}": text for path, text in files.items()})
    operators = ("blend", "np.argrank", "numpy.size", "numpy.linalg.size", "numpy.absent")
    assert found(cc.mine(repo), *operators, dtype="float32") == [
        "numpy/_core/src/umath/loops.c.src:FLOAT_blend",
        "numpy/_core/src/multiarray/items.c:PyArray_ArgRank",
        "numpy/lib/_shapes.py:size",
        "numpy/linalg/_linalg.py:size",
        "",
    ]
