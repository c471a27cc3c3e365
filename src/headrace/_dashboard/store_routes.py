"""The routes that list result files, take them in, hand them out and remove them."""

from datetime import UTC, datetime
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from headrace._dashboard.bodies import as_download, as_json, body_of
from headrace._dashboard.catalogue import Catalogue
from headrace._dashboard.jobs import JobQueue
from headrace._dashboard.matching import Pages, benchmark_to_resume
from headrace._dashboard.run_store import MOST_UPLOAD_BYTES, RunStore, StoredRun
from headrace._dashboard.summary import RunSummary
from headrace._report import spreadsheet
from headrace._results.file import to_json


def store_routes(catalogue: Catalogue, store: RunStore, jobs: JobQueue) -> APIRouter:
    router = APIRouter()

    def is_resumable(stored: StoredRun, summary: RunSummary) -> bool:
        if stored.kind != "run" or summary.finished or not benchmark_to_resume(summary, catalogue):
            return False
        return not (jobs.writes(stored.path) or stored.is_being_written)

    def describe(stored: StoredRun, summary: RunSummary) -> dict[str, Any]:
        return summary.to_json() | {
            "id": stored.id,
            "kind": stored.kind,
            "name": stored.name,
            "saved": datetime.fromtimestamp(stored.modified, UTC).isoformat(),
            "resumable": is_resumable(stored, summary),
        }

    def listing() -> list[dict[str, Any]]:
        """Newest first. `previous` is the id of the last run of the same benchmarks before each."""
        listed = []
        runs: list[tuple[str, RunSummary]] = []
        summaries = store.summaries()
        pages = Pages(catalogue, summaries.values())
        for stored, summary in reversed(summaries.items()):
            previous = None
            if stored.kind == "run":
                previous = next((id for id, earlier in reversed(runs) if summary.repeats(earlier)), None)
                runs.append((stored.id, summary))
            listed.append(describe(stored, summary) | {"pages": pages.of(summary), "previous": previous})
        return listed[::-1]

    @router.get("/runs")
    def runs() -> Response:
        return as_json({"runs": listing()})

    @router.get("/runs/{run_id}/download")
    def download(run_id: str, format: Literal["json", "csv"] = "json") -> Response:
        stored = store.find(run_id)
        text = to_json(stored.load()) if format == "json" else spreadsheet.to_csv(stored.load())
        return as_download(text, stored.name.removesuffix(".gz").removesuffix(".json"), format)

    @router.delete("/runs/{run_id}")
    def remove(run_id: str) -> Response:
        store.remove(run_id)
        return as_json({})

    @router.post("/uploads")
    async def upload(request: Request, name: str = "") -> Response:
        stored = await run_in_threadpool(store.upload, name, await body_of(request, MOST_UPLOAD_BYTES))
        listed = await run_in_threadpool(listing)
        return as_json(next(run for run in listed if run["id"] == stored.id), 201)

    @router.post("/samples")
    def samples() -> Response:
        store.add_samples(catalogue.sample_files())
        return as_json({"runs": [run for run in listing() if run["kind"] == "sample"]})

    return router
