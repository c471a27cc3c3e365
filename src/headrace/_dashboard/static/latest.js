// The results on a benchmark's page: of the job under way, else the latest run, else a sample.

import { amendAddress } from "./address.js";
import { button, fill, h } from "./element.js";
import { emptyState } from "./notices.js";
import { isRunning, runResults, samplesButton } from "./results.js";
import { isActive, state, watch } from "./state.js";

/** Of several samples it shows the one asked for, or the first. */
export function latestResults(benchmark, query, sampleId, signal) {
  const node = h("div");
  const switcher = h("div.sample-switch", { role: "group", "aria-label": "Samples" });
  const title = (run) => h("h2", null, run.kind === "sample" ? "Sample results" : "Latest run");
  let shown;
  let showing = new AbortController();
  signal.addEventListener("abort", () => showing.abort());

  function update() {
    const awaited = state.jobs.some((job) => job.benchmark === benchmark.id && isActive(job));
    const runs = state.runs.filter((run) => run.kind === "run" && run.pages.includes(benchmark.id));
    const samples = loadedSamples(benchmark);
    const sample = samples.find((each) => each.id === sampleId) ?? samples[0];
    const run = runs.find(isRunning) ?? runs[0] ?? sample;
    const key = run?.id ?? awaited;
    if (key === shown) return;
    if (shown !== undefined) amendAddress({ view: (query = "") }); // A choice within one run's view.
    shown = key;
    showing.abort();
    showing = new AbortController();
    showSamples(run?.kind === "sample" && samples.length > 1 ? samples : [], run);
    if (run) fill(node, runResults(run.id, { title, benchmark, query, signal: showing.signal }));
    else if (awaited) fill(node, emptyState("Getting ready", "Results appear here as each trial ends."));
    else fill(node, invitation(benchmark));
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
    return button(".small", sample.title, choose, { value: sample.id });
  }

  watch(update, signal);
  return h("div.latest", null, switcher, node);
}

/** The benchmark's samples that are in the runs folder, each with its title. */
function loadedSamples({ samples }) {
  return samples.flatMap(({ name, title }) => {
    const run = state.runs.find((each) => each.kind === "sample" && each.name === name);
    return run ? [{ ...run, title }] : [];
  });
}

function invitation({ samples }) {
  const text = "Choose the settings and press Run. Every number will be measured on this machine.";
  return emptyState("No runs yet", text, samples.length > 0 && samplesButton());
}
