"""How the report's figures come about."""

from __future__ import annotations

from cochange.common.defaults import ACTIVE_DAYS
from cochange.common.pages.section import Section
from cochange.common.wording import option
from perfmodel.reporting.performance_subject import Performance

_TEMPLATE = """\
<h2>Method</h2>
<p>A call's FLOPs and bytes come from its shapes, with each input read once and each output \
written once. Each code path gets a robust fit of overhead, bandwidth and peak, with loading and \
warm-up set aside. Lost time is a call's time over what {{ yardstick }}. No shape is held against \
itself. Efficiency is attainable time over actual time.</p>
{% if has_history %}
<p>A file's owner made most of its commits. The person to ask is the one who knows the function \
or the file best among those with a commit in the history's last {{ active_days }} days. \
Fragmentation is 0 for one author and nears 1 for many equal ones. The hotspot score is \
commits × lines. All this says who to ask, and nothing about the quality of anyone's work.</p>
{{ show.notes(steps) }}
<p class="caption">{{ revisions }}</p>
{% endif %}
"""
_BY_MACHINE = "the machine's measured roofs allow"
_BY_LOG = (
    "the best rates in the log allow, so a log that is slow throughout shows little loss: "
    "give a machine's roofs as {} to judge it"
)
_HASH_DIGITS = 12


class Method(Section[Performance]):
    id = "method"
    title = "Method"
    template = _TEMPLATE

    def values(self) -> dict[str, object]:
        history = self.subject.history
        values: dict[str, object] = {
            "yardstick": _BY_MACHINE if self.subject.machine else _BY_LOG.format(option("machine")),
            "has_history": history is not None,
            "active_days": ACTIVE_DAYS,
        }
        if history is not None:
            provenance = history.provenance
            values["steps"] = provenance.steps
            values["revisions"] = " · ".join(
                f"{source.name} {source.revision[:_HASH_DIGITS]}" for source in provenance.sources
            )
        return values
