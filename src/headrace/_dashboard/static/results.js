// One run: where it came from, what can be done with it, and its results as they arrive.

import { address } from "./address.js";
import { download, runPath } from "./api.js";
import { fill, h } from "./element.js";
import { actionButton, notice } from "./notices.js";
import { findRun, isActive, jobOfRun, loadSamples, resumeRun, state, watch } from "./state.js";
import { viewer } from "./viewer.js";

const SAMPLE_NOTE = "Shipped with Headrace, and measured on the machine named below rather than on this one.";

export function runTags(run) {
  const job = jobOfRun(run.id);
  const tag = (tone, text) => h("span.tag", { "data-tone": tone }, text);
  const unfinished = job?.state === "cancelled" ? "Cancelled" : "Unfinished";
  return [
    run.kind === "sample" && tag("accent", "Sample"),
    run.kind === "upload" && tag("plain", "Uploaded"),
    run.error && tag("bad", "Unreadable"),
    run.failure && tag("bad", "Has failures"),
    isRunning(run) ? tag("accent", "Running") : !run.finished && tag("warn", unfinished),
  ];
}

export const isRunning = (run) => state.jobs.some((job) => job.run === run.id && isActive(job));

export const resumeButton = (run) =>
  run.resumable && !isRunning(run) && actionButton(".small", "Resume", () => resumeRun(run));

/** `query` gives the parameters at the time of the click. */
export const downloadButtons = (path, query = () => ({})) =>
  ["json", "csv"].map((format) => {
    const label = format.toUpperCase();
    const save = () => download(path, { ...query(), format });
    return actionButton(".download.small", label, save, { "aria-label": `Download ${label}` });
  });

export const runDownloads = (run) => downloadButtons(runPath(run.id, "download"));

export const samplesButton = () => actionButton("", "Load sample results", loadSamples);

/** With a `benchmark`, only its part of the run is shown. */
export function runResults(id, { title, benchmark, query, signal }) {
  const heading = h("header.run-heading");
  const node = h("section.results", { "aria-label": "Results" }, heading);
  const parameters = benchmark ? { benchmark: benchmark.name } : {};
  let view;
  let described;
  let revision;

  watch(() => {
    const run = findRun(id);
    if (!run) return;
    const job = jobOfRun(id);
    const previous = previousRun(run, benchmark);
    const description = JSON.stringify([{ ...run, trials: 0, saved: 0 }, job?.state, previous]);
    if (description !== described) fill(heading, runHeading(run, title, previous));
    described = description;
    if (run.error) return;
    const latest = job ? `${job.id} ${job.revision} ${run.finished}` : run.saved;
    // Losing the server loses its jobs, and the last results are worth more than an error in their place.
    if (!view) {
      view = viewer({ path: runPath(id, "view"), parameters, query, signal, runId: () => id });
      node.append(view.node);
    } else if (latest !== revision && !state.lost) view.refresh();
    revision = latest;
  }, signal);
  return node;
}

/** The id of the run to compare a finished one with: the last of this page's benchmark, or of all of its own. */
function previousRun(run, benchmark) {
  if (run.kind !== "run" || !run.finished) return null;
  if (!benchmark) return run.previous;
  const older = state.runs.slice(state.runs.indexOf(run) + 1);
  return older.find((other) => other.kind === "run" && other.pages.includes(benchmark.id))?.id;
}

function runHeading(run, title, previous) {
  const name = h("div.run-title", null, title(run), runTags(run));
  if (run.error) return [name, notice(run.error)];
  const comparison = address("compare", { old: previous, new: run.id });
  const compare = previous && h("a.button.small", { href: comparison }, "Compare with previous");
  const commits = previous && h("a.button.small", { href: address("commits", { run: run.id }) }, "Over commits");
  return [
    name,
    h("div.actions", null, resumeButton(run), compare, commits, runDownloads(run)),
    run.kind === "sample" && h("p.run-facts", null, SAMPLE_NOTE),
  ];
}
