"""The view of what `diagnose` found."""

from headrace._harness.diagnosis.advice import Diagnosis
from headrace._report.columns import Column
from headrace._report.units import quantity
from headrace._report.views import parts
from headrace._report.views.parts import Json
from headrace._report.views.tables import table, table_section


def diagnosis_view(found: Diagnosis) -> Json:
    times = {name: quantity(seconds, "s") for name, seconds in found._times.items()}
    columns = [Column("", "", list(times), left=True), Column("time per batch", "", list(times.values()))]
    sections = [
        parts.statement("verdict", [found._summary, found.advice]),
        table_section("table", "", [table(columns, [{} for _ in times])]),
        parts.banner("changed", found._warning),
    ]
    return parts.view("diagnosis", "Diagnosis", sections)
