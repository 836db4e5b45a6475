"""A component of ``views/`` as a notebook's widget, with a still picture to stand in for it."""

from __future__ import annotations

import base64
import io
import json
import uuid
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.resources import files
from typing import TYPE_CHECKING, Any, ClassVar, Self

import anywidget
import traitlets

from cochange.common.errors import CochangeError
from cochange.common.notes import collected
from cochange.common.pages.components import assets
from cochange.common.public import public

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_STYLE = """
.cc-live { color-scheme: light; color: var(--jp-content-font-color1, inherit); }
:is([data-jp-theme-light=false], .vscode-dark) .cc-live { color-scheme: dark; }
"""
_STILL_DPI = 80


class LiveView(anywidget.AnyWidget):
    """What `explore` returns. It shows itself as a notebook cell's last line.

    Attributes
    ----------
    selected
        What the reader chose, or None. Set it to move the view.
    table
        The DataFrame behind that.
    notes
        Whatever was skipped, assumed or unknown.
    """

    component: ClassVar[str]  # such as cochange.views.map
    subject: ClassVar[str]  # what it shows, in a few words

    selected = traitlets.Any(None)
    notes: tuple[str, ...] = ()

    _shown = traitlets.Any(None).tag(sync=True)  # the selection, as the component spells it
    _data = traitlets.Unicode().tag(sync=True)
    _still_class = traitlets.Unicode().tag(sync=True)

    def __init__(self, data: Mapping[str, object], *, mask: Callable[[str], str] = str) -> None:
        bridge = (files("cochange.common") / "live.js").read_text(encoding="utf-8")
        self._esm = assets(self.component, ".js") + bridge
        self._css = assets(self.component, ".css") + _STYLE
        super().__init__(
            _data=mask(json.dumps(data, separators=(",", ":"), allow_nan=False)),
            _still_class=f"cc-still-{uuid.uuid4().hex}",
        )

    # What each view defines.

    def _to_component(self, selected: Any) -> Any:
        """A user's selection as the component spells it. One that names nothing is refused."""
        raise NotImplementedError

    def _from_component(self, shown: Any) -> Any:
        """The reverse of `_to_component`."""
        raise NotImplementedError

    def _table(self) -> pd.DataFrame:
        raise NotImplementedError

    def _draw(self) -> Axes:
        """The still picture."""
        raise NotImplementedError

    def _paths(self) -> list[str]:
        """The files behind the selection, the main one first."""
        raise CochangeError(f"The view of {self.subject} leads to no file. Use .observe instead.")

    # What all have in common.

    @property
    def table(self) -> pd.DataFrame:
        return public(type(self)._table)(self)

    def link(self, other: LiveView) -> None:
        """From now on, have the map ``other`` show the main file behind what is selected here."""
        if not isinstance(other, LiveView) or other.component != "cochange.views.map":
            raise CochangeError("A view is linked to a map. Give the result of cochange.explore.")

        def follow(_: object = None) -> None:
            with collected():  # these notes would be about a table that nobody sees
                paths = self._paths()
            for path in [*paths, None]:
                with suppress(CochangeError):  # the map may be of a part of the repository
                    other.selected = path
                    return

        follow()
        self.observe(follow, "selected")

    def with_notes(self, notes: tuple[str, ...]) -> Self:
        """This view, with these notes in place of its own. A copy would be another widget."""
        self.notes = notes
        return self

    @traitlets.validate("selected")
    def _in_usual_spelling(self, proposal: Any) -> Any:
        if proposal.value is None:
            return None
        return self._from_component(self._to_component(proposal.value))

    @traitlets.observe("selected")
    def _move_the_view(self, change: Any) -> None:
        if change.new != self._seen():  # a reader's own choice keeps their zoom
            self._shown = None if change.new is None else self._to_component(change.new)

    @traitlets.observe("_shown")
    def _follow_the_reader(self, _: object) -> None:
        self.selected = self._seen()

    def _seen(self) -> Any:
        return self._from_component(self._shown) if self._shown else None

    def __repr__(self) -> str:
        return f"<A view of {self.subject}. It is live once its cell is run in JupyterLab.>"

    def _ipython_display_(self) -> None:
        """The picture is an output of its own, which the live view hides.

        In one output with the widget, a notebook that is opened again would show only an error.
        """
        from IPython.display import display

        png = base64.b64encode(self._still()).decode()
        image = f'<img alt="A picture of {self.subject}" src="data:image/png;base64,{png}">'
        still = f'<div class="{self._still_class}">{image}</div>'
        display(self._repr_mimebundle_()[0], raw=True)  # type: ignore[index]
        display({"text/html": still, "image/png": png}, raw=True)

    def _still(self) -> bytes:
        import matplotlib.pyplot as plt

        with collected(), warnings.catch_warnings(), plt.ioff():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = self._draw().get_figure(root=True)
            assert figure is not None
            picture = io.BytesIO()
            figure.savefig(
                picture,
                format="png",
                dpi=_STILL_DPI,
                facecolor="white",
                metadata={"Software": None},
            )
        plt.close(figure)
        return picture.getvalue()
