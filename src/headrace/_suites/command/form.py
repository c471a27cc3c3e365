"""The command suite's form on the dashboard."""

import headrace as hr

FORM = hr.Form(
    title="Commands",
    sections={
        "Race": ["cmd", "name"],
        "Parameters": ["param", "scan", "race"],
        "Runs": ["prepare", "warmup"],
    },
    fields={
        "cmd": hr.Field("Commands", help="One on each line."),
        "name": hr.Field("Names", help="What results call the commands, one on each line."),
        "param": hr.Field("Lists", help="Such as level=1,6,9, whose values take the place of {level}."),
        "scan": hr.Field("Ranges", help="Such as threads=1..8 or delay=0.1..0.5:0.2."),
        "race": hr.Field("Raced parameters"),
        "prepare": hr.Field("Before each run", help="Not timed. One for all commands, or one for each."),
        "warmup": hr.Field("Warm-up runs"),
        "setup": hr.Field("Set-up"),
        "cleanup": hr.Field("Clean-up"),
        "stdin": hr.Field("Input"),
        "stdout": hr.Field("Output", help="null, pipe or a file."),
        "ok_status": hr.Field("Accepted statuses"),
        "results": hr.Field("Result file"),
    },
    runs_commands=True,
)
