// What a request comes to, before it runs: the time, the cases, those left out and the command.

import { commandLine } from "./command.js";
import { fill, h } from "../element.js";
import { count, duration, inFormWords } from "../wording.js";

export const expectedTime = (plan) => `${plan.rough ? "roughly" : "about"} ${duration(plan.seconds)}`;

export function estimate(benchmark) {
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
    fill(details, commandLine(plan.command), plan.skipped.length > 0 && skippedCases(plan, benchmark));
    details.inert = false;
  }

  function refuse(messages) {
    fill(summary, messages.join(" ") || "Correct the marked settings.");
    summary.dataset.state = "refused";
    fill(details);
  }

  return { summary, details, pending, show, refuse };
}

/** The reasons are unfolded when they leave nothing to run. */
function skippedCases({ skipped, skipped_count, trials }, benchmark) {
  const lines = skipped.map(({ reason, cases, contenders }) => {
    const who = h("strong", null, contenders.join(", ") || count(cases, "case"));
    return h("li", null, who, `: ${inFormWords(reason, benchmark)}`);
  });
  const unlisted = skipped.reduce((left, { cases }) => left - cases, skipped_count);
  return h(
    "details.skipped-cases",
    { open: !trials },
    h("summary", null, `${count(skipped_count, "case")} will be skipped`),
    h("ul", null, lines, unlisted > 0 && h("li", null, `and ${count(unlisted, "more case")}`)),
  );
}
