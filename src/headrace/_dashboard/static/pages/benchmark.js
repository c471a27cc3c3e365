// A benchmark's page: its form, the queue, and its latest run.

import { amendAddress, benchmarkAddress } from "../address.js";
import { onBenchmarksChange, refreshBenchmarks } from "../catalogue.js";
import { button, h } from "../element.js";
import { benchmarkForm } from "../form/form.js";
import { latestResults } from "../latest.js";
import { actionButton, notice } from "../notices.js";
import { queue } from "../queue.js";
import { findBenchmark, state } from "../state.js";

const benchmarksOf = (file) => state.benchmarks.filter((benchmark) => benchmark.file === file);

export function benchmarkPage({ id = "", view, sample }, signal) {
  const benchmark = findBenchmark(id) ?? findByOtherId(id);
  if (!benchmark) return null;
  const { title, summary } = benchmark;
  const results = latestResults(benchmark, view, sample, signal);
  const outcome = h("div.outcome", null, queue(signal), results);
  const form = benchmark.error ? importError(benchmark) : benchmarkForm(benchmark, signal, showResults);

  function showResults() {
    const isBeside = results.offsetLeft > form.offsetLeft; // On a phone the results are below the form.
    if (isBeside) scrollTo(0, 0);
    else results.scrollIntoView();
  }

  followEdits(benchmark, signal);
  const jump = button(".to-results.small", "Results ↓", () => results.scrollIntoView());
  const heading = h("header.page-heading", null, h("h1", null, title), jump, h("p", null, summary));
  const content = h("div.workbench", null, heading, form, outcome);
  return { title, tab: benchmarkAddress(benchmark.id), content };
}

/** An id is FILE while the file holds one benchmark, and FILE::NAME while it holds several. */
function findByOtherId(id) {
  const [file, name] = id.split("::");
  return benchmarksOf(file).find((benchmark) => !name || benchmark.name === name);
}

/** Opens the page anew when the benchmark has changed. If it is gone, the one in its place is opened. */
function followEdits(benchmark, signal) {
  const place = benchmarksOf(benchmark.file).indexOf(benchmark);
  onBenchmarksChange(() => {
    const found = benchmarksOf(benchmark.file);
    const successor = found.find(({ name }) => name === benchmark.name) ?? found[place] ?? found[0];
    if (JSON.stringify(successor) === JSON.stringify(benchmark)) return;
    amendAddress({ id: successor.id });
    dispatchEvent(new HashChangeEvent("hashchange"));
  }, signal);
}

function importError({ error }) {
  const retry = actionButton("", "Read the file again", refreshBenchmarks);
  return h("div.settings.card.import-error", null, notice(error), retry);
}
