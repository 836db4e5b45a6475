"""From one of PyTorch's operators to its kernel, the way PyTorch's dispatcher goes.

1. native_functions.yaml names the function that an operator runs on each device. A *structured*
   operator delegates to its ``out`` variant, and one without a table runs its own name.
2. That *entry* function is defined under aten/src/ATen/native.
3. Many entries only call a *stub*, such as ``mul_stub``, for which each device registers a kernel.
   If the entry calls exactly one, the kernel is the answer. Otherwise the entry is.

A trace does not say which overload ran, so all of an operator's overloads must agree on the file.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

from cochange import History, read_files
from cochange.common.textfiles import to_text
from perfmodel.link.sources.conventions.answers import Answer, one_of
from perfmodel.link.sources.routes import Route
from perfmodel.link.sources.rules import Target

_FOLDER = "aten/src/ATen/native/"
_TABLE = "native_functions.yaml"
_DEVICE_KEYS = {"cpu": "CPU", "gpu": "CUDA"}
_ANY_DEVICE = (
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    "CompositeImplicitAutograd",
)
_OTHER_BACKENDS = re.compile(
    r"(?:^|/)(?:mps|metal|vulkan|xpu|hip|kleidiai|xnnpack|quantized|sparse|ao_sparse|nested|test)/"
)
_GPU_CODE = re.compile(r"(?:^|/)(?:cuda|cudnn|miopen)/|\.cu$")

_TABLE_ENTRY = re.compile(r"^- func: (\w+)(?:\.(\w+))?\(.*\n((?:[ #].*\n|\n)*)", re.MULTILINE)
_TABLE_ROW = re.compile(r"^    ([\w, ]+): *([\w:]+)", re.MULTILINE)
_DELEGATE = re.compile(r"^  structured_delegate: *(\w+)(?:\.(\w+))?", re.MULTILINE)
_INNER_LOOP = re.compile(r"^  ufunc_inner_loop:\n +\w+: (\w+)", re.MULTILINE)
_FUNCTION = re.compile(
    r"^(?:TORCH_IMPL_FUNC\((?P<structured>\w+)\)\s*|(?:[A-Za-z][\w:<>,&* ]*[ &*])?(?P<plain>\w+))"
    r"\([^;{}]*\{",
    re.MULTILINE,
)
_MADE_BY_A_MACRO = re.compile(r"^[A-Z_]*(?:IMPL|DEFINE)[A-Z_]*FUNC\w*\((\w+), (\w+_stub)\)", re.M)
_REGISTRATION = re.compile(r"^ *\w*REGISTER_\w*DISPATCH\(\s*(\w+),\s*&?(?:\w+::)*(\w+)", re.M)
_KERNEL_BY_A_MACRO = re.compile(r"^\w*IMPLEMENT_\w*KERNEL\w*\((?:\w+, )?(\w+)\)", re.MULTILINE)
_CALL = re.compile(r"\b(\w+)\s*\(")


class _Overload(NamedTuple):
    functions: dict[str, str]  # by dispatch key
    delegate: tuple[str, str] | None
    inner_loop: str  # if the build writes its kernels, the function in ufunc/ that they apply


class _Function(NamedTuple):
    target: Target
    calls: frozenset[str]


class Aten:
    """PyTorch's table of operators, and the functions and kernels that it leads to."""

    def __init__(self, history: History, prefix: str) -> None:
        self._folder = prefix + _FOLDER
        self._overloads: dict[str, dict[str, _Overload]] = defaultdict(dict)
        self._functions: dict[str, list[_Function]] = defaultdict(list)
        self._kernels: dict[str, list[Target]] = defaultdict(list)  # by stub
        for path, content in read_files(history, self._is_wanted):
            text = to_text(content or b"").replace("\r", "")
            if path.endswith(_TABLE):
                self._read_table(text)
            else:
                self._read_source(path, text)

    def answer(self, route: Route) -> Answer | None:
        """The kernel that all overloads run, or else their entry."""
        name, _, named_overload = route.operator.rpartition("::")[2].partition(".")
        if name not in self._overloads:
            return None
        overloads = list(self._overloads[name])
        if named_overload and named_overload in overloads:
            overloads = [named_overload]
        entries = self._entries(name, overloads, route.device)
        kernels = [self._kernel(entry, route.device) for entry in entries]
        found = [kernel for kernel in kernels if kernel is not None]
        targets = [entry.target for entry in entries]
        if found and len(found) == len(kernels) and one_of(found).files:
            return Answer((found[0],), others=tuple(targets[:1]))
        return one_of(targets)

    def _entries(self, name: str, overloads: list[str], device: str) -> list[_Function]:
        """The overloads' functions. Those written for any device only forward to the others."""
        own: list[str] = []
        general: list[str] = []
        for key in overloads:
            overload = self._overloads[name][key]
            if overload.delegate is not None:
                other, other_key = overload.delegate
                overload = self._overloads.get(other, {}).get(other_key, overload)
            if overload.inner_loop:
                return self._functions.get(f"ufunc/{overload.inner_loop}", [])[:1]
            if function := overload.functions.get(_DEVICE_KEYS.get(device, "CPU")):
                own.append(function)
            elif overload.functions:
                general += [overload.functions[k] for k in _ANY_DEVICE if k in overload.functions]
            else:
                general.append(name)
        entries = []
        for function in dict.fromkeys(own or general):
            defined = self._functions.get(function.rpartition("::")[2], [])
            on_the_device = [found for found in defined if self._is_for(found.target, device)]
            entries += on_the_device or [found for found in defined if device == "gpu"]
        return entries

    def _kernel(self, entry: _Function, device: str) -> Target | None:
        stubs = [name for name in entry.calls if name in self._kernels]
        if len(stubs) != 1:
            return None
        kernels = [kernel for kernel in self._kernels[stubs[0]] if self._is_for(kernel, device)]
        return next(iter(one_of(kernels).files), None)

    def _is_for(self, target: Target, device: str) -> bool:
        return bool(_GPU_CODE.search(target.path.removeprefix(self._folder))) == (device == "gpu")

    def _is_wanted(self, path: str) -> bool:
        inner = path.removeprefix(self._folder)
        is_source = inner.endswith((".cpp", ".cu")) and not _OTHER_BACKENDS.search(inner)
        return path.startswith(self._folder) and (is_source or inner.startswith((_TABLE, "ufunc/")))

    def _read_table(self, text: str) -> None:
        for name, overload, body in _TABLE_ENTRY.findall(text + "\n"):
            functions: dict[str, str] = {}
            for keys, function in _TABLE_ROW.findall(body):
                functions |= dict.fromkeys(keys.replace(" ", "").split(","), function)
            delegate = _DELEGATE.search(body)
            inner_loop = _INNER_LOOP.search(body)
            self._overloads[name][overload] = _Overload(
                functions,
                delegate=(delegate[1], delegate[2] or "") if delegate else None,
                inner_loop=inner_loop[1] if inner_loop else "",
            )

    def _read_source(self, path: str, text: str) -> None:
        def target(function: str, found: re.Match[str]) -> Target:
            line = text.count("\n", 0, found.start()) + 1
            source = found[0].strip().partition("\n")[0][:160]
            evidence = f"{posixpath.basename(path)}:{line}: {source}"
            return Target(path, function=function, line=line, evidence=evidence)

        own: dict[str, Target] = {}
        for found in _FUNCTION.finditer(text):
            name = found["structured"] or found["plain"]
            body = text[found.end() : text.find("\n}", found.end())]
            own[name] = target(name, found)
            key = f"ufunc/{name}" if path.startswith(f"{self._folder}ufunc/") else name
            self._functions[key].append(_Function(own[name], frozenset(_CALL.findall(body))))
        for found in _MADE_BY_A_MACRO.finditer(text):
            function = _Function(target(found[1], found), frozenset([found[2]]))
            self._functions[found[1]].append(function)
        for found in _REGISTRATION.finditer(text):
            if found[2] != "nullptr":
                self._kernels[found[1]].append(own.get(found[2]) or target(found[2], found))
        for found in _KERNEL_BY_A_MACRO.finditer(text):
            self._kernels[f"{found[1]}_stub"].append(target(f"{found[1]}_kernel", found))
