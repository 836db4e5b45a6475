"""The modules that a function calls, under the names that their model gives them."""

from __future__ import annotations

import functools
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch.nn import Module
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook


@contextmanager
def watching(enter: Callable[[Module], None], leave: Callable[[Module], None]) -> Iterator[None]:
    """Call these around every module's call. The hooks are global, so no model is changed."""
    with (
        warnings.catch_warnings(),
        register_module_forward_pre_hook(lambda module, _: enter(module)),
        register_module_forward_hook(lambda module, *_: leave(module), always_call=True),
    ):
        warnings.filterwarnings("ignore", message=r"Using `torch.compile\(module\)` when")
        yield


class Modules:
    """Some models, and all the modules in them. With several, a name starts with the model's."""

    def __init__(self, models: list[Module]) -> None:
        self.models = models
        self.all: list[Module] = []
        self._names: dict[int, str] = {}
        namesakes: Counter[str] = Counter()
        for model in models:
            prefix = type(getattr(model, "_orig_mod", model)).__name__
            namesakes[prefix] += 1
            if namesakes[prefix] > 1:
                prefix += f"_{namesakes[prefix]}"
            has_prefix = len(models) > 1 or not list(model.children())
            for name, module in model.named_modules(prefix=prefix if has_prefix else ""):
                parts = [part for part in name.split(".") if part != "_orig_mod"]  # torch.compile's
                self._names.setdefault(id(module), ".".join(parts))
                self.all.append(module)

    @classmethod
    def called_by(cls, step: functools.partial[object]) -> Modules:
        """Run the step, and keep the outermost modules that it calls."""
        owner = getattr(step.func, "__self__", step.func)
        called = {id(owner): owner} if isinstance(owner, Module) else {}
        with watching(lambda module: called.update({id(module): module}), lambda _: None):
            step()
        inner = {id(part) for one in called.values() for part in one.modules() if part is not one}
        outermost = [module for key, module in called.items() if key not in inner]
        # One that is made on the fly, such as a loss, is no model of its own.
        return cls([one for one in outermost if one.state_dict()] or outermost)

    def name_of(self, module: Module) -> str | None:
        """None for a module that is in none of the models."""
        return self._names.get(id(module))

    @property
    def is_causal(self) -> bool | None:
        """Whether any attention looks only backwards. None if no module tells."""
        flags = [getattr(module, "is_causal", None) for module in self.all]
        told = [flag for flag in flags if isinstance(flag, bool)]
        return any(told) if told else None
