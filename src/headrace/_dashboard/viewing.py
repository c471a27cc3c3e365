"""The routes that show a run or a comparison."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from headrace._dashboard.bodies import as_download, as_json
from headrace._dashboard.run_store import RunStore
from headrace._report.comparison import formats
from headrace._report.views import comparison_view, run_view
from headrace._results.comparison.criteria import Criteria, parse_criteria
from headrace._results.comparison.hardware import differences
from headrace._results.comparison.recorded import compare_recorded
from headrace._results.errors import InputError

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

    return router


def _criteria(threshold: str, ignore_devices: bool) -> Criteria:
    try:
        return parse_criteria(thresholds=[threshold] if threshold else [], ignore_devices=ignore_devices)
    except InputError:
        raise InputError(f"Threshold: got {threshold[:40]!r}, expected a percentage such as 5%") from None


def _query(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.query_params.items() if name not in _NOT_FOR_VIEWS}
