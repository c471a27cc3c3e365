"""Results as JSON for `static/view.js`, which shows them in the dashboard and in reports."""

from headrace._report.views.comparison import comparison_view
from headrace._report.views.history import history_view
from headrace._report.views.run import run_view
from headrace._report.views.timelines import timelines_view

__all__ = ["comparison_view", "history_view", "run_view", "timelines_view"]
