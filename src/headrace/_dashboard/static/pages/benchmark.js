// A benchmark's page: its form, the queue, and its latest run.

import { amendAddress, benchmarkAddress } from "../address.js";
import { button, fill, h } from "../element.js";
import { benchmarkForm } from "../form/form.js";
import { emptyState } from "../notices.js";
import { queue } from "../queue.js";
import { runResults, samplesButton } from "../results.js";
import { findBenchmark, findRun, isActive, state, watch } from "../state.js";
import { benchmarkTitle, count } from "../wording.js";

export function benchmarkPage({ id, view, sample }, signal) {
  const benchmark = findBenchmark(id);
  if (!benchmark) return null;
  const title = benchmarkTitle(benchmark);
  const outcome = h("div.outcome", null, queue(signal, id), latestResults(benchmark, view, sample, signal));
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

/** The job under way, else the latest run, else a sample: the one asked for, or that with most contenders. */
function latestResults(benchmark, query, sampleId, signal) {
  const node = h("div");
  const switcher = h("div.sample-switch", { role: "group", "aria-label": "Samples" });
  const belongs = (run) => !run.error && run.benchmarks.includes(benchmark.name);
  const own = (kind) => state.runs.filter((run) => run.kind === kind && belongs(run));
  const title = (run) => h("h2", null, run.kind === "sample" ? "Sample results" : "Latest run");
  let shown;
  let showing = new AbortController();
  signal.addEventListener("abort", () => showing.abort());

  function update() {
    const active = state.jobs.filter((job) => job.benchmark === benchmark.id && isActive(job));
    const samples = own("sample").toSorted((a, b) => b.contenders - a.contenders);
    const sample = samples.find((each) => each.id === sampleId) ?? samples[0];
    const run = active.map((job) => findRun(job.run)).find(Boolean) ?? own("run")[0] ?? sample;
    const key = run?.id ?? active.length > 0;
    if (key === shown) return;
    if (shown !== undefined) amendAddress({ view: (query = "") }); // A choice within one run's view.
    shown = key;
    showing.abort();
    showing = new AbortController();
    showSamples(run?.kind === "sample" && samples.length > 1 ? samples : [], run);
    if (run) fill(node, runResults(run.id, { title, query, signal: showing.signal }));
    else if (active.length)
      fill(node, emptyState("Getting ready", "Results appear here as each trial ends."));
    else fill(node, invitation(benchmark, belongs));
  }

  /** The buttons stay while the choice changes, and so keep the focus. */
  function showSamples(samples, current) {
    if (switcher.children.length !== samples.length) fill(switcher, samples.map(sampleButton));
    for (const each of switcher.children) each.ariaPressed = String(each.value === current.id);
    switcher.hidden = !samples.length;
  }

  function sampleButton(sample) {
    const choose = () => {
      amendAddress({ sample: (sampleId = sample.id) });
      update();
    };
    return button(".small", sampleTitle(sample), choose, { value: sample.id });
  }

  watch(update, signal);
  return [switcher, node];
}

function sampleTitle({ swept, contenders }) {
  const axes = swept.join(" and ").replaceAll("_", " ");
  return axes ? `Sweeps of ${axes}` : `Race of ${count(contenders, "contender")}`;
}

function invitation(benchmark, belongs) {
  const text = "Choose the settings and press Run. Every number will be measured on this machine.";
  return emptyState("No runs yet", text, benchmark.suite && samplesButton(belongs));
}
