"""The routes that plan, start and watch jobs."""

from collections.abc import Collection
from dataclasses import asdict

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from headrace._dashboard.bodies import as_json, form_of
from headrace._dashboard.catalogue import Catalogue
from headrace._dashboard.jobs import Job, JobQueue, JobStatus
from headrace._dashboard.matching import benchmark_to_resume
from headrace._dashboard.planning import FormValues, PlannedRun, plan_run
from headrace._dashboard.run_store import RunStore
from headrace._dashboard.summary import RunSummary, machine_text
from headrace._harness.machine import this_machine
from headrace._harness.resume import check_repeatable
from headrace._results.errors import InputError

_PATIENCE_SECONDS = 25.0


def running_routes(
    catalogue: Catalogue, store: RunStore, jobs: JobQueue, options: Collection[str]
) -> APIRouter:
    router, machine = APIRouter(), machine_text(this_machine())

    async def plan_for(request: Request) -> PlannedRun:
        values = await form_of(request, FormValues)
        benchmark = await run_in_threadpool(catalogue.named, values.benchmark)
        planned = await run_in_threadpool(plan_run, values, benchmark, options)
        if planned.is_outdated:
            await run_in_threadpool(catalogue.refresh, benchmark)
            raise InputError(f"{values.benchmark} has changed since it was listed; check the settings again")
        return planned

    @router.get("/benchmarks")
    def benchmarks() -> Response:
        catalogue.refresh()
        served = [benchmark.to_json() for benchmark in catalogue.benchmarks.values()]
        return as_json({"machine": machine, "benchmarks": served, "problems": catalogue.problems})

    @router.post("/plan")
    async def plan(request: Request) -> Response:
        planned = await plan_for(request)
        earlier = (await run_in_threadpool(store.summaries)).values()
        seconds = (each.trial_seconds for each in earlier if each.target == planned.benchmark.target.absolute)
        return as_json(await run_in_threadpool(planned.to_json, next(filter(None, seconds), None)))

    @router.post("/jobs")
    async def start(request: Request) -> Response:
        jobs.check_room()
        planned = await plan_for(request)
        planned.check_runnable()
        target, run = planned.benchmark.target, planned.sweep.run
        output = store.new_run(target.label)
        status = JobStatus(target.label, run.command or "", total=run.trials_left)
        job = Job(status, target, planned.sweep.request, output, store.id_of(output))
        return as_json(asdict(jobs.add(job)), 201)

    @router.post("/runs/{run_id}/resume")
    async def resume(run_id: str) -> Response:
        entry = store.find(run_id)
        run = await run_in_threadpool(entry.load)
        benchmark = benchmark_to_resume(RunSummary.of(run), catalogue) if entry.kind == "run" else None
        if not benchmark or not run.request:
            raise InputError("only runs of the benchmarks that the server was started with can be resumed")
        if not run.trials_left:
            raise InputError(f"{entry.name} has no trials left")
        if jobs.writes(entry.path) or entry.is_being_written:
            raise InputError(
                f"{entry.name} is still being written, here or by another process; wait for that"
            )
        check_repeatable(run.request)
        benchmark.check_code(run.request.axes)
        status = JobStatus(benchmark.target.label, run.command or "", total=run.trials_left)
        job = Job(status, benchmark.target, run.request, entry.path, entry.id, resumes=True)
        return as_json(asdict(jobs.add(job)), 201)

    @router.get("/jobs")
    async def watch(after: int | None = None) -> Response:
        return as_json(await jobs.listing(after, _PATIENCE_SECONDS))

    @router.delete("/jobs/{job_id}")
    async def cancel(job_id: str) -> Response:
        return as_json(asdict(jobs.cancel_or_dismiss(job_id)))

    return router
