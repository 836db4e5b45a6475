"""Asking one section of a review for its findings."""

from dataclasses import replace

from cochange.reporting.subject import Options, Review

OPTIONS = Options(
    min_shared=3,
    max_files=30,
    depth=2,
    components=None,
    compare=None,
    functions=0,
    without=(),
    cache=False,
    top=50,
    addresses=False,
)

NOTES = [["notes.md"]] * 9  # days go by


def told(section, history, topic):
    findings = section(Review(history, OPTIONS)).findings()
    parts = [part for one in findings if one.topic == topic for part in (*one.parts, *one.advice)]
    return "".join(getattr(part, "text", part) for part in parts)


def with_complexity(history, complexity):
    values = history.files["path"].map(complexity).astype("Int64")
    return replace(history, files=history.files.assign(complexity=values))
