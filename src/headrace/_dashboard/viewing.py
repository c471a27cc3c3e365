"""The routes that list, show, compare, take in and hand out results."""

from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from headrace._dashboard.bodies import as_download, as_json, body_of
from headrace._dashboard.catalogue import Catalogue
from headrace._dashboard.jobs import JobQueue
from headrace._dashboard.run_store import MOST_UPLOAD_BYTES, RunStore, StoredRun, Summary
from headrace._report import spreadsheet
from headrace._report.comparison import formats
from headrace._report.views import comparison_view, history_view, run_view
from headrace._results.comparison.criteria import parse_criteria
from headrace._results.comparison.recorded import compare_recorded
from headrace._results.file import to_json, without_collection
from headrace._results.run import Run

_MOST_RUNS_IN_A_HISTORY = 300
_NOT_FOR_VIEWS = ("token", "old", "new", "threshold", "ignore_devices")

Format = Literal["json", "csv"]


def viewing_routes(catalogue: Catalogue, store: RunStore, jobs: JobQueue) -> APIRouter:
    router = APIRouter()

    def shown(entry: StoredRun, summary: Summary) -> dict[str, Any]:
        is_open = (
            summary.target and not summary.shown["finished"] and catalogue.find_by_target(summary.target)
        )
        return summary.shown | {
            "resumable": bool(is_open) and not (jobs.writes(entry.path) or entry.is_being_written)
        }

    @router.get("/runs")
    def runs() -> Response:
        return as_json({"runs": [shown(*each) for each in store.summaries().items()]})

    @router.get("/runs/{run_id}/view")
    def view(run_id: str, request: Request) -> Response:
        with without_collection():
            return as_json(run_view(store.find(run_id).load(), _query(request)))

    @router.get("/runs/{run_id}/download")
    def download(run_id: str, format: Format = "json") -> Response:
        entry = store.find(run_id)
        text = (to_json if format == "json" else spreadsheet.to_csv)(entry.load())
        return as_download(text, entry.name.removesuffix(".gz").removesuffix(".json"), format)

    @router.post("/uploads")
    async def upload(request: Request, name: str = "") -> Response:
        entry = await run_in_threadpool(store.upload, name, await body_of(request, MOST_UPLOAD_BYTES))
        return as_json(shown(entry, (await run_in_threadpool(store.summaries))[entry]), 201)

    @router.post("/samples")
    def samples() -> Response:
        store.add_samples()
        return as_json(
            {"runs": [shown(e, summary) for e, summary in store.summaries().items() if e.kind == "sample"]}
        )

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
            readable = [entry for entry, summary in store.summaries().items() if not summary.shown["error"]]
            return ((entry.name, entry.load()) for entry in reversed(readable[:_MOST_RUNS_IN_A_HISTORY]))

        return as_json(history_view(runs(), case))

    return router


def _query(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.query_params.items() if name not in _NOT_FOR_VIEWS}
