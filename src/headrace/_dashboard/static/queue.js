// The jobs that are under way, waiting or failed, with their progress and a way to cancel or dismiss them.

import { runAddress } from "./address.js";
import { fill, h } from "./element.js";
import { actionButton } from "./notices.js";
import { failureOf, findBenchmark, isActive, removeJob, state, watch } from "./state.js";
import { count, duration, inFormWords } from "./wording.js";

const STATES = { queued: "Queued", running: "Running", cancelling: "Cancelling", failed: "Failed" };

export function queue(signal) {
  const node = h("section.queue", { "aria-label": "Jobs" });
  const cards = new Map();

  // On a phone the queue sticks to the top, and whatever else does so goes below it.
  const setHeight = (pixels) => document.documentElement.style.setProperty("--queue-height", `${pixels}px`);
  new ResizeObserver(() => signal.aborted || setHeight(node.offsetHeight)).observe(node);
  setHeight(0);

  // Cards are updated in place: a new Cancel button would lose the focus, or a click half done.
  watch(() => {
    const shown = state.jobs.filter((job) => isActive(job) || failureOf(job));
    for (const [id, card] of cards) {
      if (shown.some((job) => job.id === id)) continue;
      card.node.remove();
      cards.delete(id);
    }
    for (const job of shown) {
      if (!cards.has(job.id)) {
        cards.set(job.id, jobCard(job));
        node.append(cards.get(job.id).node);
      }
      cards.get(job.id).update(job);
    }
    node.hidden = !shown.length;
  }, signal);
  return node;
}

function jobCard(first) {
  const benchmark = findBenchmark(first.benchmark);
  const title = benchmark?.title ?? first.benchmark;
  const badge = h("span.tag", { role: "status" });
  const numbers = h("span.job-numbers");
  const bar = h("progress", { "aria-label": `Progress of ${title}`, value: 0 });
  const cause = h("p.job-failure");
  const detail = h("p.job-detail");
  const results = h("a.button.small", null, "Open");
  const cancel = actionButton(".small", "Cancel", () => removeJob(first));
  const close = actionButton(".small", "Dismiss", () => removeJob(first));
  const heading = h("div.job-heading", null, badge, h("strong", null, title), numbers, results, cancel, close);
  const node = h("article.job", null, heading, bar, cause, detail);

  function update(job) {
    const failure = failureOf(job);
    const underWay = job.state === "running" || job.state === "cancelling";
    node.dataset.state = failure ? "failed" : job.state;
    const label = STATES[node.dataset.state];
    if (badge.textContent !== label) badge.textContent = label; // A screen reader repeats each change.
    fill(numbers, underWay && progressText(job));
    // Never indeterminate: that animation would take processor time from the trial.
    Object.assign(bar, { max: job.total || 1, value: job.done || 0, hidden: !underWay });
    fill(cause, failure && inFormWords(failure, benchmark));
    fill(detail, (underWay && job.text) || job.command);
    Object.assign(results, { href: runAddress(job.run), hidden: !(failure && job.run) });
    Object.assign(cancel, { hidden: Boolean(failure), disabled: job.state === "cancelling" });
    close.hidden = !failure;
  }

  return { node, update };
}

function progressText({ done, total, seconds_left: left }) {
  if (!total) return "";
  const trials = `${done.toLocaleString("en")} of ${count(total, "trial")}`;
  return left > 0 ? `${trials} · about ${duration(left)} left` : trials;
}
