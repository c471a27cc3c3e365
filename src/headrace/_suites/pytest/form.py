"""The pytest suite's form on the dashboard."""

import headrace as hr

FORM = hr.Form(
    title="pytest",
    sections={"Tests": ["tests", "k", "m", "race"]},
    fields={
        "tests": hr.Field(
            "Folders and files", help="To offer one, start the dashboard with: headrace serve --mine PATH"
        ),
        "k": hr.Field("Names (-k)", help="Such as: parse and not large", half=True),
        "m": hr.Field("Markers (-m)", help="Such as: not slow", half=True),
        "race": hr.Field("Parameters to race"),
    },
)
