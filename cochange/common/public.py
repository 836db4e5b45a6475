"""What every public function does besides its work: it keeps its notes, and spares its inputs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from cochange.common import notebook
from cochange.common.notes import Note, note, notes_of, overheard, pass_on, texts_of
from cochange.common.sources import one_run

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def public(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Give the function's result the notes of its work, and those that its arguments carry.

    A table gets them in ``attrs["notes"]``, and any other result if it has ``with_notes``.
    """

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        with one_run(), overheard() as notes:
            for given in (*arguments, *options.values()):
                pass_on(Note(text, is_repeat=True) for text in notes_of(given))
            result = function(*arguments, **options)
            heard = texts_of(notes)
            note(*(text for text in notes_of(result) if text not in heard))  # a stored result's
        notebook.prepare()
        # An argument's note that was told again under a name, as "Before: …", is kept only so.
        named = {one.text.partition(": ")[2] for one in notes}
        kept = [one for one in notes if not (one.is_repeat and one.text in named)]
        return _carrying(result, texts_of(kept))

    return call


def _carrying(result: Any, notes: tuple[str, ...]) -> Any:
    if isinstance(getattr(result, "attrs", None), dict):
        table = result.copy(deep=False)  # the function may have returned its input, or kept this
        table.attrs["notes"] = notes
        return table
    if hasattr(result, "with_notes") and set(notes) != set(notes_of(result)):
        return result.with_notes(notes)
    return result
