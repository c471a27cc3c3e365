// A benchmark's page: its form, the queue, and its latest run.

import { benchmarkAddress } from "../address.js";
import { button, h } from "../element.js";
import { benchmarkForm } from "../form/form.js";
import { latestResults } from "../latest.js";
import { queue } from "../queue.js";
import { findBenchmark } from "../state.js";
import { benchmarkTitle } from "../wording.js";

export function benchmarkPage({ id, view, sample }, signal) {
  const benchmark = findBenchmark(id);
  if (!benchmark) return null;
  const title = benchmarkTitle(benchmark);
  const results = latestResults(benchmark, view, sample, signal);
  const outcome = h("div.outcome", null, queue(signal), results);
  const form = benchmarkForm(benchmark, signal, () => {
    // On a phone the results are below the form.
    const beside = results.offsetLeft > form.offsetLeft;
    if (beside) scrollTo(0, 0);
    else results.scrollIntoView();
  });
  const jump = button(".to-results.small", "Results ↓", () => results.scrollIntoView());
  const heading = h("header.page-heading", null, h("h1", null, title), jump, h("p", null, benchmark.summary));
  return { title, tab: benchmarkAddress(id), content: h("div.workbench", null, heading, form, outcome) };
}
