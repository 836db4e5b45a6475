"""The parts that every report page is made of.

A report is a subject, which holds its input and whatever several sections need, and a list of
`Section` classes. `drafting` gathers its notes, and masks addresses and local folders:

    with drafting(folder, history, addresses=False) as draft:
        page = Page(title="…", subtitle="…", top=top)
        return draft.write(SECTIONS, subject, page, history=history, provenance={…})

``section.py`` says how to write a section, and ``templates/parts.html`` what its template can show.
"""
