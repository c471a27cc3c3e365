"""The pytest suite's form on the dashboard."""

import headrace as hr

FORM = hr.Form(
    title="pytest",
    sections={"Tests": ["tests", "k", "m"]},
    fields={
        "tests": hr.Field("Folders and files", help="Those that `headrace serve --mine PATH` names."),
        "k": hr.Field("Names (-k)", help="Such as: parse and not large", half=True),
        "m": hr.Field("Markers (-m)", help="Such as: not slow", half=True),
    },
)
