"""The page of `check`: one file, with the verdict, the suspects and a flame graph of the change."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import quote

import jinja2

from cochange import __version__
from cochange.common.notes import collected
from cochange.common.pages.policy import POLICY
from perfmodel.checking.answer import Checked
from perfmodel.link.profiled.table import LinkedProfile
from perfmodel.reporting.check import benchmarks_in, suspects_in
from perfmodel.views.flame import ANCHOR, flame_data, flame_html

_TEMPLATE = """<!doctype html>
<html lang="en">
<head>
{% include "head.html" %}
<title>{{ verdict }}</title>
<style>{% include "style.css" %}
pre { margin: 0 0 10px; padding: 8px 12px; overflow-x: auto; background: #f4f7f9; font-size: 13px; }
</style>
</head>
<body>
<header><h1>{{ verdict }}</h1><p>{{ figures }}</p></header>
<main>
{% if notes %}
<ul class="notes warning">{% for note in notes %}<li>{{ note }}</li>{% endfor %}</ul>
{% endif %}
{% if benchmarks | length %}
<h2>Benchmarks</h2>
<div class="wide"><table>
<tr>{% for name in benchmarks.columns %}<th>{{ name }}</th>{% endfor %}</tr>
{% for row in benchmarks.values %}
<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% endif %}
{% if suspects %}<h2>Where the added time begins</h2>{% endif %}
{% for suspect in suspects %}
<h3>{{ loop.index }}. <a href="{{ anchor }}{{ quote(suspect.function) }}">{{ suspect.function }}</a>
<code>{{ suspect.place }}</code></h3>
<p>{{ suspect.facts }}</p>
{% if suspect.diff %}<pre>{{ suspect.diff }}</pre>{% endif %}
{% endfor %}
{% if flame %}<h2>What changed in the profile</h2>{{ flame }}{% endif %}
</main>
<footer>Made by cochange {{ version }}.</footer>
</body>
</html>
"""


def as_page(checked: Checked, top: int | None, notes: Sequence[str]) -> str:
    """The page's text."""
    flame = None
    if sides := checked.explanation.sides:
        with collected():
            before, after = (LinkedProfile(side.renamed_profile(), None) for side in sides)
            flame = flame_html(flame_data(after, before=before))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cochange.common.pages"), autoescape=True, trim_blocks=True
    )
    verdict, _, figures = checked.headline.partition(": ")
    return environment.from_string(_TEMPLATE).render(
        verdict=verdict,
        figures=figures,
        notes=notes,
        benchmarks=benchmarks_in(checked),
        suspects=suspects_in(checked.explanation.functions, top),
        flame=flame,
        anchor=ANCHOR,
        quote=quote,
        policy=POLICY,
        version=__version__,
    )
