// What the server has: benchmarks, jobs and runs. One long poll keeps it fresh, and nothing runs on a timer.

import { get, post, remove, runPath } from "./api.js";

export const state = { benchmarks: [], jobs: [], runs: [], lost: false };

const changes = new EventTarget();
const drawings = new Set();
let latestListing = 0;

export const isActive = (job) => ["queued", "running", "cancelling"].includes(job.state);

export const findBenchmark = (id) => state.benchmarks.find((benchmark) => benchmark.id === id);

export const findRun = (id) => state.runs.find((run) => run.id === id);

/** Why a job failed, or some of its cases did, until the user dismisses it. */
export function failureOf(job) {
  if (job.dismissed) return null;
  if (job.state === "failed") return job.error;
  return job.state === "done" ? findRun(job.run)?.failure : null;
}

export const jobOfRun = (id) => state.jobs.findLast((job) => job.run === id);

/** Call `listener` now, and after each change until `signal` aborts. */
export function watch(listener, signal) {
  changes.addEventListener("change", () => listener(), { signal });
  listener();
}

async function listRuns() {
  const listing = ++latestListing;
  const { runs } = await get("runs");
  if (listing === latestListing) state.runs = runs;
}

export async function refreshRuns() {
  await listRuns();
  changes.dispatchEvent(new Event("change"));
}

/** Take in the jobs as of the next change after `version`, or as they are. Returns their version. */
export async function refreshJobs(version) {
  const answer = await get("jobs", version === undefined ? {} : { after: version, draws: true });
  const milestones = (jobs) => jobs.map((job) => `${job.state} ${job.run}`).join();
  if (version === undefined || milestones(answer.jobs) !== milestones(state.jobs)) await listRuns();
  state.jobs = answer.jobs;
  changes.dispatchEvent(new Event("change"));
  return answer.version;
}

/** The server holds the next trial back until the page asks for news again, which waits for `drawing`. */
export async function holdJobs(drawing) {
  drawings.add(drawing);
  await drawing.finally(() => drawings.delete(drawing));
}

/** Never returns, but throws when the server is lost. Nothing is known of its jobs then. */
export async function followJobs(version) {
  try {
    for (;;) {
      await Promise.allSettled(drawings);
      version = await refreshJobs(version);
    }
  } finally {
    Object.assign(state, { jobs: [], lost: true });
    changes.dispatchEvent(new Event("change"));
  }
}

export const startJob = (request) => post("jobs", request);

/** Cancels a job, or dismisses one that has ended. */
export const removeJob = (job) => remove(`jobs/${encodeURIComponent(job.id)}`);

export const resumeRun = (run) => post(runPath(run.id, "resume"));

export async function removeRun(run) {
  await remove(runPath(run.id));
  await refreshRuns();
}

export async function loadSamples() {
  await post("samples");
  await refreshRuns();
}
