// A benchmark's form: it plans as the user edits, and queues the job.

import { post } from "../api.js";
import { button, fill, h } from "../element.js";
import { announce } from "../notices.js";
import { startJob } from "../state.js";
import { sentence } from "../wording.js";
import { estimate, expectedTime } from "./estimate.js";
import { Fields } from "./fields.js";
import { hintsFor } from "./hints.js";
import { Settings } from "./settings.js";

// Each plan starts a process on the server, so it waits for a pause in the typing.
const PAUSE_MS = 300;

export function benchmarkForm(benchmark, signal, onQueued) {
  const hints = hintsFor(benchmark);
  const settings = new Settings(benchmark, hints);
  const fields = new Fields(benchmark, hints, settings, () => replan(PAUSE_MS));
  const expected = estimate();
  const sweepTime = h("span");
  const quick = h("input", { type: "checkbox", onchange: toggleQuick });
  let values = Object.fromEntries(benchmark.axes.map((axis) => [axis.name, axis.texts]));
  let planning = new AbortController();
  let timer;

  function toggleQuick() {
    settings.setEffort({ quick: quick.checked });
    replan(0);
  }

  function reset() {
    settings.reset();
    replan(0);
  }

  function stopPlanning() {
    clearTimeout(timer);
    planning.abort();
    planning = new AbortController();
  }

  function refuse(errors) {
    expected.refuse(fields.showErrors(errors));
    fill(sweepTime);
  }

  function replan(delay) {
    stopPlanning();
    fields.show(values);
    quick.checked = settings.quick;
    const objections = fields.objections();
    if (Object.keys(objections).length) return refuse(objections);
    expected.pending();
    fill(sweepTime);
    timer = setTimeout(plan, delay, planning.signal);
  }

  async function plan(current) {
    try {
      const planned = await post("plan", settings.request(), current);
      values = planned.values;
      fields.showErrors({});
      fields.show(values);
      expected.show(planned);
      if (hints.sweeps)
        fill(sweepTime, expectedTime(await post("plan", settings.sweepRequest(values), current)));
    } catch (error) {
      if (!current.aborted) refuse(error.errors ?? { "": error.message });
    }
  }

  async function run(request) {
    if (form.ariaBusy) return;
    let errors = fields.objections();
    if (!Object.keys(errors).length) {
      form.ariaBusy = "true";
      errors = await enqueue(request);
      form.ariaBusy = null;
    }
    if (!errors) return;
    stopPlanning();
    refuse(errors);
    fields.focusFirstOf(errors);
  }

  /** Returns what is wrong with the settings, if anything. A full queue is no fault of theirs. */
  async function enqueue(request) {
    try {
      await startJob(request);
      if (!signal.aborted) onQueued();
    } catch (error) {
      if (error.status === 422) return error.errors;
      announce(error);
    }
  }

  function submit(event) {
    event.preventDefault();
    run(settings.request());
  }

  const sweepButton =
    hints.sweeps &&
    button(
      ".sweep",
      [h("strong", null, "Run sweeps"), " ", sweepTime],
      () => run(settings.sweepRequest(values)),
      {
        title: Object.entries(hints.sweeps)
          .map(([name, swept]) => `${sentence(name)}: ${swept.join(", ")}`)
          .join("\n"),
      },
    );
  const quickLabel = h(
    "label.switch",
    { title: "One round of short windows, without intervals" },
    quick,
    "Quick run",
  );
  const buttons = h("div.launch-buttons", null, h("button.primary", { type: "submit" }, "Run"), sweepButton);
  const form = h(
    "form.settings.card",
    { onsubmit: submit, novalidate: true, "aria-label": "Settings" },
    fields.inSight,
    h("div.more", null, fields.folded, button(".quiet.small", "Reset", reset)),
    expected.details,
    h("div.launch", null, expected.summary, quickLabel, buttons),
  );
  signal.addEventListener("abort", stopPlanning);
  replan(0);
  return form;
}
