"""The routes that follow one case, or all of them, over commits."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from fastapi import APIRouter, Request, Response

from headrace._dashboard.bodies import as_json
from headrace._dashboard.matching import with_clones
from headrace._dashboard.run_store import RunStore, StoredRun
from headrace._harness.ancestry import Ancestry
from headrace._report.history.tables import source_text
from headrace._report.views import history_view, timelines_view
from headrace._report.views.tables import case_token
from headrace._results.case import by_measurement
from headrace._results.comparison.criteria import Criteria
from headrace._results.errors import InputError
from headrace._results.file import without_collection
from headrace._results.history.extract import RunExtract
from headrace._results.history.observations import assemble_history
from headrace._results.history.overview import all_timelines
from headrace._results.history.timeline import Timeline, timeline_of
from headrace._results.series import Series


class _Extracts:
    """Keeps each file's extract until the file changes."""

    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._kept: dict[StoredRun, RunExtract] = {}
        self._lock = threading.Lock()

    def of(self, files: Iterable[StoredRun], metric: str | None = None) -> dict[RunExtract, StoredRun]:
        """Leaves out a file that has gone since it was listed. Extracts with a `metric` are not kept."""
        found = {}
        with self._lock, without_collection():
            self._kept = {
                stored: self._kept[stored] for stored in self._store.files() if stored in self._kept
            }
            kept = {} if metric else self._kept
            for stored in files:
                with suppress(InputError):
                    kept[stored] = kept.get(stored) or RunExtract.of(stored.name, stored.load(), metric)
                    found[kept[stored]] = stored
        return found


def history_routes(store: RunStore) -> APIRouter:
    router, extracts = APIRouter(), _Extracts(store)

    @router.get("/history")
    def history(request: Request, run: str, case: str, measurement: str | None = None) -> Response:
        """`case` is the token of a row of `run`. It may name a measurement, after a colon."""
        token, _, rows_measurement = case.partition(":")
        start = store.find(run)
        loaded, summaries = start.load(), store.summaries()
        if not (own := next((each for each in loaded.cases if case_token(each) == token), None)):
            raise InputError("the run has no such case; its file may have been replaced")
        series = Series.of(loaded, own, measurement or rows_measurement or None)
        known_as = with_clones(series.benchmark, summaries.values())
        files = [
            stored
            for stored, summary in reversed(summaries.items())
            # A sample is not the user's own run.
            if any(map(summary.holds, known_as)) and (start.kind == "sample" or stored.kind != "sample")
        ]
        runs = extracts.of(
            files, None if series.measurement in by_measurement(own.trials) else series.measurement
        )
        found = assemble_history(replace(series, aliases=tuple(known_as)), runs)
        lineage = Ancestry(store.folder).lineage([each.run for each in runs])
        return as_json(history_view(timeline_of(found, lineage, Criteria()), request.query_params))

    @router.get("/timelines")
    def timelines(request: Request, run: str = "") -> Response:
        """It opens at the file that `run` is of, or else at the one with the most important step."""
        summaries = store.summaries()
        runs = extracts.of(
            s for s, summary in reversed(summaries.items()) if s.kind != "sample" and not summary.error
        )
        with without_collection():
            found = all_timelines(runs, Ancestry(store.folder).lineage, Criteria())

        def link(timeline: Timeline) -> str:
            newest, name = timeline.points[-1].observations[-1], timeline.history.series.measurement
            return f"{runs[newest.source].id}/{case_token(newest.case.as_case())}:{name}"

        with_run = (t for t in found if any(runs[each.source].id == run for each in t.history.observations))
        start = next(map(source_text, with_run), "") if run else ""
        return as_json(timelines_view(found, request.query_params, link, start))

    return router
