// The results on a benchmark's page: of the job under way, else the latest run, else a sample.

import { amendAddress } from "./address.js";
import { button, fill, h } from "./element.js";
import { emptyState } from "./notices.js";
import { isRunning, runResults, samplesButton } from "./results.js";
import { isActive, state, watch } from "./state.js";
import { count } from "./wording.js";

/** Of several samples it shows the one asked for, or that with most contenders. */
export function latestResults(benchmark, query, sampleId, signal) {
  const node = h("div");
  const switcher = h("div.sample-switch", { role: "group", "aria-label": "Samples" });
  const belongs = (run) => run.pages.includes(benchmark.id);
  const own = (kind) => state.runs.filter((run) => run.kind === kind && belongs(run));
  const title = (run) => h("h2", null, run.kind === "sample" ? "Sample results" : "Latest run");
  let shown;
  let showing = new AbortController();
  signal.addEventListener("abort", () => showing.abort());

  function update() {
    const awaited = state.jobs.some((job) => job.benchmark === benchmark.id && isActive(job));
    const samples = own("sample").toSorted((a, b) => b.contenders - a.contenders);
    const sample = samples.find((each) => each.id === sampleId) ?? samples[0];
    const run = own("run").find(isRunning) ?? own("run")[0] ?? sample;
    const key = run?.id ?? awaited;
    if (key === shown) return;
    if (shown !== undefined) amendAddress({ view: (query = "") }); // A choice within one run's view.
    shown = key;
    showing.abort();
    showing = new AbortController();
    showSamples(run?.kind === "sample" && samples.length > 1 ? samples : [], run);
    if (run) fill(node, runResults(run.id, { title, benchmark, query, signal: showing.signal }));
    else if (awaited) fill(node, emptyState("Getting ready", "Results appear here as each trial ends."));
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
  return h("div.latest", null, switcher, node);
}

function sampleTitle({ swept, contenders }) {
  const axes = swept.join(" and ").replaceAll("_", " ");
  return axes ? `Sweeps of ${axes}` : `Race of ${count(contenders, "contender")}`;
}

function invitation(benchmark, belongs) {
  const text = "Choose the settings and press Run. Every number will be measured on this machine.";
  return emptyState("No runs yet", text, benchmark.suite && samplesButton(belongs));
}
