// The jobs under way and waiting, with their progress and a way to cancel them.

import { button, fill, h } from "./element.js";
import { actionButton } from "./notices.js";
import { cancelJob, findBenchmark, isActive, state, watch } from "./state.js";
import { benchmarkTitle, count, duration } from "./wording.js";

const STATES = { queued: "Queued", running: "Running", cancelling: "Cancelling", failed: "Failed" };
const dismissed = new Set();

/** Every active job, and the last job of `benchmarkId` if it failed. */
export function queue(signal, benchmarkId) {
  const node = h("section.queue", { "aria-label": "Jobs" });
  const cards = new Map();

  // Cards are updated in place: a new Cancel button would lose the focus, or a click half done.
  function update() {
    const last = state.jobs.findLast((job) => job.benchmark === benchmarkId);
    const failed = (job) => job === last && job.state === "failed" && !dismissed.has(job.id);
    const shown = state.jobs.filter((job) => isActive(job) || failed(job));
    for (const [id, card] of cards) {
      if (shown.some((job) => job.id === id)) continue;
      card.node.remove();
      cards.delete(id);
    }
    for (const job of shown) {
      if (!cards.has(job.id)) {
        cards.set(job.id, jobCard(job, update));
        node.append(cards.get(job.id).node);
      }
      cards.get(job.id).update(job);
    }
    node.hidden = !shown.length;
  }

  watch(update, signal);
  return node;
}

function jobCard(first, onDismiss) {
  const benchmark = findBenchmark(first.benchmark);
  const title = benchmark ? benchmarkTitle(benchmark) : first.benchmark;
  const badge = h("span.tag", { role: "status" });
  const numbers = h("span.job-numbers");
  const bar = h("progress", { "aria-label": `Progress of ${title}`, value: 0 });
  const detail = h("p.job-detail");
  const cancel = actionButton(".small", "Cancel", () => cancelJob(first));
  const close = button(".small", "Dismiss", () => {
    dismissed.add(first.id);
    onDismiss();
  });
  const heading = h("div.job-heading", null, badge, h("strong", null, title), numbers, cancel, close);
  const node = h("article.job", null, heading, bar, detail);

  function update(job) {
    const underWay = job.state === "running" || job.state === "cancelling";
    node.dataset.state = job.state;
    if (badge.textContent !== STATES[job.state]) badge.textContent = STATES[job.state];
    const trials = job.total > 0 && `${job.done.toLocaleString("en")} of ${count(job.total, "trial")}`;
    const left = job.seconds_left > 0 && ` · about ${duration(job.seconds_left)} left`;
    fill(numbers, underWay && [trials, trials && left]);
    // Never indeterminate: that animation would take processor time from the trial.
    Object.assign(bar, { max: job.total || 1, value: job.done || 0, hidden: !underWay });
    detail.textContent = job.error || (underWay && job.text) || job.command;
    cancel.hidden = job.state === "failed";
    cancel.disabled = job.state === "cancelling";
    close.hidden = job.state !== "failed";
  }

  return { node, update };
}
