// What a request comes to, before it runs: the time, the cases, those left out and the command.

import { commandLine } from "./command.js";
import { fill, h } from "../element.js";
import { count, duration } from "../wording.js";

const MOST_REASONS = 8;

export const expectedTime = (plan) => `${plan.rough ? "roughly" : "about"} ${duration(plan.seconds)}`;

export function estimate() {
  const summary = h("p.estimate", { role: "status" });
  const details = h("div.plan-details");

  /** The last command stays, so that the form does not jump, but cannot be read or copied as current. */
  function pending() {
    fill(summary, h("span", null, "Estimating…"));
    summary.dataset.state = "pending";
    details.inert = true;
  }

  function show(plan) {
    const size = `${count(plan.cases, "case")} · ${count(plan.trials, "trial")}`;
    const time = plan.trials ? expectedTime(plan) : "Nothing can run";
    fill(summary, h("strong", null, time), h("span", null, size));
    summary.dataset.state = "ready";
    fill(details, commandLine(plan.command), plan.skipped.length > 0 && skippedCases(plan));
    details.inert = false;
  }

  function refuse(messages) {
    fill(summary, messages.join(" ") || "Correct the marked settings.");
    summary.dataset.state = "refused";
    fill(details);
  }

  return { summary, details, pending, show, refuse };
}

function skippedCases({ skipped, skipped_count }) {
  const reasons = [...Map.groupBy(skipped, (each) => each.reason)];
  const line = ([reason, cases]) => {
    const libraries = [...new Set(cases.map(({ params }) => params.library))].filter(Boolean).join(", ");
    return h("li", null, h("strong", null, libraries || count(cases.length, "case")), `: ${reason}`);
  };
  const more = reasons.length > MOST_REASONS && h("li", null, `and ${reasons.length - MOST_REASONS} more`);
  return h(
    "details.skipped-cases",
    null,
    h("summary", null, `${count(skipped_count, "case")} will be skipped`),
    h("ul", null, reasons.slice(0, MOST_REASONS).map(line), more),
  );
}
