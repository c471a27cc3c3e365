// A benchmark's page: its form, the queue, and its latest run.

import { amendAddress, benchmarkAddress } from "../address.js";
import { button, fill, h } from "../element.js";
import { benchmarkForm } from "../form/form.js";
import { emptyState } from "../notices.js";
import { queue } from "../queue.js";
import { runResults, samplesButton } from "../results.js";
import { findBenchmark, findRun, isActive, state, watch } from "../state.js";
import { benchmarkTitle } from "../wording.js";

export function benchmarkPage({ id, view }, signal) {
  const benchmark = findBenchmark(id);
  if (!benchmark) return null;
  const title = benchmarkTitle(benchmark);
  const outcome = h("div.outcome", null, queue(signal, id), latestResults(benchmark, view, signal));
  const form = benchmarkForm(benchmark, signal, () => {
    // On a phone the progress is below the form.
    const beside = outcome.offsetLeft > form.offsetLeft;
    if (beside) scrollTo(0, 0);
    else outcome.scrollIntoView();
  });
  const jump = button(".to-results.small", "Results ↓", () => outcome.scrollIntoView());
  const heading = h("header.page-heading", null, h("h1", null, title), jump, h("p", null, benchmark.summary));
  return { title, tab: benchmarkAddress(id), content: h("div.workbench", null, heading, form, outcome) };
}

function latestResults(benchmark, query, signal) {
  const node = h("div");
  const belongs = (run) => !run.error && run.benchmarks.includes(benchmark.name);
  const newest = (kind) => state.runs.find((run) => run.kind === kind && belongs(run));
  const title = (run) => h("h2", null, run.kind === "sample" ? "Sample results" : "Latest run");
  let shown;
  let showing = new AbortController();
  signal.addEventListener("abort", () => showing.abort());

  watch(() => {
    const active = state.jobs.filter((job) => job.benchmark === benchmark.id && isActive(job));
    const run = active.map((job) => findRun(job.run)).find(Boolean) ?? newest("run") ?? newest("sample");
    const key = run?.id ?? active.length > 0;
    if (key === shown) return;
    if (shown !== undefined) amendAddress({ view: (query = "") }); // A choice within one run's view.
    shown = key;
    showing.abort();
    showing = new AbortController();
    if (run) fill(node, runResults(run.id, { title, query, signal: showing.signal }));
    else if (active.length)
      fill(node, emptyState("Getting ready", "Results appear here as each trial ends."));
    else fill(node, invitation(benchmark, belongs));
  }, signal);
  return node;
}

function invitation(benchmark, belongs) {
  const text = "Choose the settings and press Run. Every number will be measured on this machine.";
  return emptyState("No runs yet", text, benchmark.suite && samplesButton(belongs));
}
