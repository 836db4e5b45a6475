import re

import pandas as pd
import pytest

import cochange as cc
import perfmodel as pm
from perfmodel.link.sources.clues import SourceText

BODY = "(const Tensor &a,\n    int b = size()) const {\n  return a;\n}\n"


def declaring(name, literal):
    return (
        f"struct {name} : public primitive_t {{\n struct pd_t {{\n"
        f"  DECLARE_PD(\n   {literal}, {name});\n }};\n}};\n"
    )


def calls_of(*operators, **columns):
    table = pd.DataFrame({"operator": operators}).assign(m=8, n=8, k=8, seconds=1.0)
    return pm.read_calls(table).assign(**columns)


def chosen(found):
    return {
        rule.when["operator"][0]: [target.path for target in rule.files] for rule in found.rules
    }


@pytest.mark.parametrize(
    ("path", "text", "role"),
    [
        ("a.cpp", "at::Tensor soft_max" + BODY, "definition"),
        ("a.cpp", "std::vector<Tensor>\nsoft_max" + BODY, "definition"),
        ("a.cpp", "void SoftMax::forward" + BODY, "definition"),
        ("a.cpp", "TORCH_IMPL_FUNC(soft_max_out_cpu)\n" + BODY, "definition"),
        ("a.cpp", "class SoftMaxOp : public Kernel {\n};", "definition"),
        ("a.c", "void cblas_softmax(int n)\n{\n}", "definition"),
        ("a.py", "def soft_max(x):\n    pass", "definition"),
        ("a.rs", "pub fn soft_max<T>(x: T) {}", "definition"),
        ("a.cpp", 'm.def("soft_max(Tensor a) -> Tensor");', "registration"),
        ("a.cpp", 'REGISTER_OP(\n  "nn::soft_max")', "registration"),
        ("a.py", '@torch.library.custom_op("nn::soft_max", mutates_args=())', "registration"),
        ("a.cpp", "Tensor soft_max(Tensor a);\nvoid f() {}", None),
        (
            "a.cpp",
            "void f() {\n  soft_max(a);\n  if (soft_max(a)) {\n  }\n  return soft_max(a);\n}",
            None,
        ),
        ("a.cpp", "// Tensor soft_max(Tensor a) {\n/* void soft_max() {\n} */", None),
        ("a.cpp", "Tensor log_soft_max" + BODY + "Tensor soft_max_backward" + BODY, None),
        ("a.cpp", 'void f() { print("soft_max"); }', None),
        ("a.py", '"""\ndef soft_max(x):\n"""\n# def soft_max(x):\ny = soft_max(x)', None),
    ],
)
def test_what_counts_as_a_clue(path, text, role):
    assert [clue.role for clue in SourceText(path, text).about_name("soft_max")] == [role] * bool(
        role
    )


def test_the_definition_wins_over_tests_docs_examples_wrappers_and_longer_names(repo):
    real = "// the product\n\nTensor fast_mm" + BODY + 'void r() { m.impl("fast_mm", fast_mm); }\n'
    decoys = [
        "tests/mm.cpp",
        "docs/mm.cpp",
        "examples/fast_mm.cpp",
        "src/mm_test.cpp",
        "third_party/fast_mm.cpp",
    ]
    repo.commit(
        files={
            "src/cpu/products.cpp": real,
            "src/cuda/products.cu": real + "\n",
            "src/cpu/fused.cpp": "Tensor fast_mm_relu" + BODY,
            "python/meta.py": '@register_meta("fast_mm")\ndef meta_fast_mm(a):\n    pass\n',
            **{path: real + f"// {path}\n" for path in decoys},
        }
    )
    history = cc.mine(repo)
    found = pm.map_operators(calls_of("lib::fast_mm", "lib::absent"), history)
    assert chosen(found) == {"lib::fast_mm": ["src/cpu/products.cpp"], "lib::absent": []}
    assert "mentions lib: those operators match by name alone" in found.note
    best = found.candidates.iloc[0]
    assert (best["function"], best["line"]) == ("fast_mm", 3)
    assert best["evidence"] == "products.cpp:3: Tensor fast_mm(const Tensor &a,"
    assert set(found.candidates["path"]) == {
        "src/cpu/products.cpp",
        "src/cuda/products.cu",
        "python/meta.py",
    }
    assert chosen(pm.map_operators(calls_of("lib::fast_mm", device="gpu"), history)) == {
        "lib::fast_mm": ["src/cuda/products.cu"]
    }


def test_the_search_reads_the_revision_not_the_working_tree(repo):
    first = repo.commit(files={"old.c": "void relu" + BODY})
    repo.commit(
        files={"old.c": None, "new.c": "// rewritten\nstatic float relu(float x) { return x; }\n"}
    )
    repo.write("relu.c", "void relu" + BODY)
    assert chosen(pm.map_operators(calls_of("relu"), cc.mine(repo, rev=first))) == {
        "relu": ["old.c"]
    }
    assert chosen(pm.map_operators(calls_of("relu"), cc.mine(repo))) == {"relu": ["new.c"]}


def test_implementations_go_to_their_primitive_processor_and_data_type(repo, samples):
    headers = {
        "x64/jit_avx2_convolution": 'NAME_HELPER("jit:", isa)',
        "x64/jit_avx512_convolution": 'NAME_HELPER("jit:", isa)',
        "x64/jit_avx2_deconvolution": 'NAME_HELPER("jit:", isa)',
        "aarch64/jit_convolution": 'NAME_HELPER("jit:", isa)',
        "aarch64/jit_uni_reorder": '"jit:uni"',
        "x64/jit_uni_binary": '"jit:uni"',
        "x64/jit_uni_reorder": '"jit:uni"',
        "x64/matmul/brgemm_matmul": 'NAME_HELPER("brg_matmul:", isa)',
        "gemm_convolution": "GEMM_NAME",
        "x64/gemm_bf16_convolution": "GEMM_NAME",
        "matmul/gemm_f32_matmul": '"gemm:jit"',
        "matmul/gemm_x8s8s32x_matmul": '"gemm:jit"',
    }
    files = {
        f"src/cpu/{stem}.hpp": declaring(stem.rpartition("/")[2] + "_t", name)
        for stem, name in headers.items()
    }
    files |= {f"src/cpu/{stem}.cpp": f"// {stem}\n" for stem in headers}
    repo.commit(
        files=files
        | {
            "src/cpu/gemm.hpp": '#define GEMM_NAME "x64:gemm:jit"\n',
            "src/common/reorder.cpp": "void reorder" + BODY,
        }
    )
    found = pm.map_operators(pm.read_calls(samples / "onednn_v1.log"), cc.mine(repo))
    paths = {
        rule.when["implementation"][0]: [target.path for target in rule.files]
        for rule in found.rules
    }
    assert paths["jit:avx2"] == ["src/cpu/x64/jit_avx2_convolution.cpp"]
    assert paths["jit:uni"] == ["src/cpu/x64/jit_uni_reorder.cpp"]
    assert paths["brg_matmul:avx2"] == ["src/cpu/x64/matmul/brgemm_matmul.cpp"]
    assert paths["x64:gemm:jit"] == ["src/cpu/gemm_convolution.cpp"]
    assert paths["gemm:jit"] == ["src/cpu/matmul/gemm_x8s8s32x_matmul.cpp"]
    assert not found.note
    assert paths["jit:blk"] == paths["jit_dw:avx2"] == []


def test_the_written_map_gives_the_same_link_and_is_not_overwritten(repo, cli, tmp_path):
    repo.commit(files={"src/a.c": "void relu" + BODY})
    log, saved = tmp_path / "log.csv", tmp_path / "map.toml"
    log.write_text("operator,m,n,k,time_ms\nrelu,8,8,8,1\ngelu,8,8,8,2\n")
    made = cli("perfmodel", "map", log, "--repo", repo, "-o", saved)
    assert made.status == 0 and "No source was found for operator gelu" in made.err
    searched, mapped = (
        cli("perfmodel", "link", log, "--repo", repo, "--format", "csv", *more)
        for more in ([], ["--map", saved])
    )
    assert searched.out == mapped.out and "src/a.c" in mapped.out
    saved.write_text("# my edits")
    assert cli("perfmodel", "map", log, "--repo", repo, "-o", saved).status == 2
    assert saved.read_text() == "# my edits"


def test_a_saved_history_cannot_be_searched():
    with pytest.raises(cc.CochangeError, match="Give the repository itself"):
        pm.map_operators(calls_of("mm"), cc.mine("example:flexflow"))


def test_a_backward_or_nested_implementation_goes_to_its_own_class(repo):
    classes = ("conv_fwd_t", "conv_bwd_data_t", "conv_bwd_weights_t")
    repo.commit(
        files={"x64/conv.hpp": "".join(declaring(name, 'NAME("jit:", isa)') for name in classes)}
    )
    calls = calls_of(
        "convolution", "convolution_backward_weights", "deconvolution", library="onednn"
    )
    calls["implementation"] = ["jit:avx2", "jit:avx2", "conv:any+jit:avx2"]
    found = pm.map_operators(calls, cc.mine(repo)).candidates
    assert found["function"].tolist() == ["conv_fwd_t", "conv_bwd_weights_t", "conv_bwd_data_t"]


@pytest.mark.parametrize(
    ("operator", "library", "landmark", "is_mapped"),
    [
        ("sgemm", "mkl", "README.md", False),
        ("sgemm", "mkl", "include/dnnl.h", False),
        ("sgemm", "", "include/dnnl.h", True),
        ("aten::sgemm", "pytorch", "README.md", False),
        ("aten::sgemm", "pytorch", "numpy/__init__.py", False),
        ("aten::sgemm", "pytorch", "aten/src/ATen/native/native_functions.yaml", True),
        ("numpy.sgemm", "", "aten/src/ATen/native/native_functions.yaml", False),
        ("numpy.sgemm", "", "numpy/__init__.py", True),
        ("sgemm", "zendnn", "include/dnnl.h", False),
    ],
)
def test_a_call_never_goes_to_another_library(repo, operator, library, landmark, is_mapped):
    repo.commit(landmark, files={"src/gemm.cpp": "void sgemm" + BODY})
    found = pm.map_operators(calls_of(operator, library=library), cc.mine(repo))
    assert list(found.candidates["path"]) == (["src/gemm.cpp"] if is_mapped else [])


def test_the_commit_that_the_log_names_is_used(repo, samples, cli, tmp_path):
    declaration = declaring("jit_uni_reorder_t", '"jit:uni"')
    logged = repo.commit("include/dnnl.h", files={"src/then.hpp": declaration})
    repo.commit(files={"src/then.hpp": None, "src/now.hpp": declaration})
    text = (samples / "onednn_v1.log").read_text()
    log = tmp_path / "onednn.log"
    log.write_text(re.sub(r"commit \w+", f"commit {logged}", text))

    done = cli("perfmodel", "link", log, "--repo", repo)
    assert "src/then.hpp" in done.out and f"at {logged[:12]}, which the log names" in done.err
    done = cli("perfmodel", "link", log, "--repo", f"{repo}#HEAD")
    assert "src/now.hpp" in done.out and "its code may differ" in done.err
    assert "src/now.hpp" in cli("perfmodel", "link", samples / "onednn_v1.log", "--repo", repo).out
