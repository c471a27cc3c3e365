"""The transform race's form on the dashboard."""

import headrace as hr
from headrace._suites.library_axis import library_field

FORM = hr.Form(title="Transforms", fields={"transform": hr.Field("Transforms"), "library": library_field()})
