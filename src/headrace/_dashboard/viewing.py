"""The routes that show a run, a comparison or a history."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from fastapi import APIRouter, Request, Response

from headrace._dashboard.bodies import as_download, as_json
from headrace._dashboard.run_store import RunStore
from headrace._report.comparison import formats
from headrace._report.views import comparison_view, history_view, run_view
from headrace._report.views.tables import case_token
from headrace._results.comparison.criteria import Criteria, parse_criteria
from headrace._results.comparison.hardware import differences
from headrace._results.comparison.recorded import compare_recorded
from headrace._results.errors import InputError
from headrace._results.history import assemble_history
from headrace._results.run import Run
from headrace._results.series import BenchmarkId, Series

_NOT_FOR_VIEWS = ("token", "old", "new", "threshold", "ignore_devices")

Format = Literal["json", "csv"]


def viewing_routes(store: RunStore) -> APIRouter:
    router = APIRouter()

    @router.get("/runs/{run_id}/view")
    def view(run_id: str, request: Request) -> Response:
        return as_json(run_view(store.find(run_id).load(), _query(request)))

    @router.get("/compare")
    def compare(
        request: Request,
        old: str,
        new: str,
        threshold: str = "",
        ignore_devices: bool = False,
        format: Format | None = None,
    ) -> Response:
        criteria = _criteria(threshold, ignore_devices)
        old_run, new_run = store.find(old).load(), store.find(new).load()
        if not ignore_devices and (differing := differences(old_run, new_run)):
            raise InputError(
                f"the runs are from different devices: {'; '.join(differing)}; "
                "tick “Compare across machines” to compare them anyway"
            )
        try:
            comparison = compare_recorded(old_run, new_run, criteria)
        except InputError as error:  # A threshold may name a benchmark that neither run has.
            raise InputError(str(error).replace("--threshold:", "Threshold:", 1)) from None
        if format is None:
            return as_json(comparison_view(comparison, _query(request)))
        return as_download(
            (formats.to_json if format == "json" else formats.to_csv)(comparison), "comparison", format
        )

    @router.get("/history")
    def history(request: Request, run: str, case: str, measurement: str | None = None) -> Response:
        """`case` is the token of a row of `run`. It may name a measurement, after a colon."""
        token, _, rows_measurement = case.partition(":")
        start = store.find(run)
        series = _series(start.load(), token, measurement or rows_measurement or None)
        series = replace(series, aliases=_clones_of(series.benchmark, store))
        runs = _runs_of([series.benchmark, *series.aliases], store, with_samples=start.kind == "sample")
        return as_json(history_view(assemble_history(series, runs), _query(request)))

    return router


def _criteria(threshold: str, ignore_devices: bool) -> Criteria:
    try:
        return parse_criteria(thresholds=[threshold] if threshold else [], ignore_devices=ignore_devices)
    except InputError:
        raise InputError(f"Threshold: got {threshold[:40]!r}, expected a percentage such as 5%") from None


def _series(run: Run, token: str, measurement: str | None) -> Series:
    for case in run.cases:
        if case_token(case) == token:
            return Series.of(run, case, measurement)
    raise InputError("the run has no such case; its file may have been replaced")


def _clones_of(benchmark: BenchmarkId, store: RunStore) -> tuple[BenchmarkId, ...]:
    """Only those that git vouches for: a path alone may have held another project too."""
    found: list[BenchmarkId] = []
    for summary in store.summaries().values():
        own = BenchmarkId(summary.project, summary.file, benchmark.name)
        if own.is_known_to_git and own.matches(benchmark) and own not in found:
            found.append(own)
    return tuple(found)


def _runs_of(
    known_as: list[BenchmarkId], store: RunStore, *, with_samples: bool
) -> Iterator[tuple[str, Run]]:
    """Loads only the runs that hold the benchmark, oldest first. A sample is not the user's own run."""
    for stored, summary in reversed(store.summaries().items()):
        if any(map(summary.holds, known_as)) and (with_samples or stored.kind != "sample"):
            yield stored.name, stored.load()


def _query(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.query_params.items() if name not in _NOT_FOR_VIEWS}
