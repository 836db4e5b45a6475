"""The parts that every report page is made of.

A report is a subject, which holds its input and whatever several sections need, and a list of
`Section` classes. Three steps write it:

    with atomic_folder(folder) as staging:
        contents = prepare(SECTIONS, subject, staging)
        write_page(staging, Page(title="…", subtitle="…", top=top), contents, provenance={…})
    return Report.of(folder, findings_of(contents))

``section.py`` says how to write a section, and ``templates/parts.html`` what its template can show.
"""
