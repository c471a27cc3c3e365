"""The routes that show a run, a comparison or a history."""

from collections.abc import Iterator
from typing import Literal

from fastapi import APIRouter, Request, Response

from headrace._dashboard.bodies import as_download, as_json
from headrace._dashboard.run_store import RunStore
from headrace._report.comparison import formats
from headrace._report.views import comparison_view, history_view, run_view
from headrace._results.comparison.criteria import parse_criteria
from headrace._results.comparison.recorded import compare_recorded
from headrace._results.file import without_collection
from headrace._results.run import Run

_MOST_RUNS_IN_A_HISTORY = 300
_NOT_FOR_VIEWS = ("token", "benchmark", "old", "new", "threshold", "ignore_devices")

Format = Literal["json", "csv"]


def viewing_routes(store: RunStore) -> APIRouter:
    router = APIRouter()

    @router.get("/runs/{run_id}/view")
    def view(run_id: str, request: Request, benchmark: str | None = None) -> Response:
        with without_collection():
            run = store.find(run_id).load()
            return as_json(run_view(_only(benchmark, run) if benchmark else run, _query(request)))

    @router.get("/compare")
    def compare(
        request: Request,
        old: str,
        new: str,
        threshold: str = "",
        ignore_devices: bool = False,
        format: Format | None = None,
    ) -> Response:
        criteria = parse_criteria(thresholds=[threshold] if threshold else [], ignore_devices=ignore_devices)
        comparison = compare_recorded(store.find(old).load(), store.find(new).load(), criteria)
        if format is None:
            return as_json(comparison_view(comparison, _query(request)))
        return as_download(
            (formats.to_json if format == "json" else formats.to_csv)(comparison), "comparison", format
        )

    @router.get("/history")
    def history(case: str) -> Response:
        def runs() -> Iterator[tuple[str, Run]]:
            readable = [entry for entry, summary in store.summaries().items() if not summary.error]
            return ((entry.name, entry.load()) for entry in reversed(readable[:_MOST_RUNS_IN_A_HISTORY]))

        return as_json(history_view(runs(), case))

    return router


def _only(benchmark: str, run: Run) -> Run:
    """The part of a run that one benchmark's page shows."""
    cases = [case for case in run.cases if case.benchmark == benchmark]
    records = {name: record for name, record in run.benchmarks.items() if name == benchmark}
    return run.model_copy(update={"cases": cases, "benchmarks": records})


def _query(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.query_params.items() if name not in _NOT_FOR_VIEWS}
