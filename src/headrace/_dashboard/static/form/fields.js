// A form's fields, from the benchmark's axes. Each is known by the name that the server's errors use.

import { h } from "../element.js";
import { axisLabel, inFormWords } from "../wording.js";
import { chipsControl, menuControl, segmentsControl } from "./choice-controls.js";
import { field } from "./field.js";
import { roundsControl, sliderControl, textControl } from "./text-controls.js";

const MOST_CHIPS = 30;
const ROUNDS_HELP = "Trials of each case. More give tighter intervals. A quick run has one, unless you set more.";

export class Fields {
  #byName = new Map();

  constructor(benchmark, settings, onEdit) {
    this.benchmark = benchmark;
    this.settings = settings;
    const editing = (change) => (texts) => {
      change(texts);
      onEdit();
    };
    for (const axis of benchmark.axes) {
      const setAxis = editing((texts) => settings.setAxis(axis.name, texts));
      const help = axis.field.help ?? inFormWords(axis.help, benchmark);
      const frame = { label: axisLabel(axis), help, half: axis.field.half };
      this.#byName.set(`axes.${axis.name}`, field(frame, axisControl(benchmark, axis, setAxis)));
    }
    const presets = Object.keys(benchmark.presets);
    if (presets.length) {
      const setPreset = editing((texts) => settings.setPreset(texts?.[0] ?? null));
      this.#byName.set("preset", field({ label: "Preset" }, menuControl(presets, [], "None", setPreset)));
    }
    const setRounds = editing((texts) => settings.setEffort({ rounds: texts?.[0] ?? null }));
    this.#byName.set("rounds", field({ label: "Rounds", help: ROUNDS_HELP }, roundsControl(setRounds)));
    this.#arrange(sectionsOf(benchmark));
  }

  /** Puts the fields that the sections name in `inSight`, and the rest in `folded`. */
  #arrange(sections) {
    const rest = new Set(this.#byName.values());
    const take = (name) => {
      const found = this.#byName.get(name === "preset" ? name : `axes.${name}`);
      return rest.delete(found) ? [found.node] : [];
    };
    this.inSight = Object.entries(sections).map(([title, names]) => {
      const nodes = names.flatMap(take);
      return nodes.length > 0 && h("section.form-section", null, h("h2", null, title), nodes);
    });
    const nodes = [...rest].map((each) => each.node);
    this.folded = h("details", null, h("summary", null, "More settings"), h("div.form-section", null, nodes));
  }

  /** Shows each edit, and in the other fields the values that they inherit. */
  show() {
    const { axes, inherited, preset, rounds } = this.settings;
    for (const axis of this.benchmark.axes) {
      const texts = axes[axis.name] ?? inherited[axis.name];
      this.#byName.get(`axes.${axis.name}`).show(texts, axis.name in axes, this.settings.readingOf(axis));
    }
    this.#byName.get("preset")?.show([preset], preset !== null);
    this.#byName.get("rounds").show(rounds === null ? [] : [rounds], rounds !== null);
  }

  /** Returns the errors that need no server to be found, or null. */
  validate() {
    const { axes, rounds } = this.settings;
    const edits = Object.entries(axes).map(([name, texts]) => [`axes.${name}`, texts]);
    if (rounds !== null) edits.push(["rounds", [rounds]]);
    const messages = edits.map(([name, texts]) => [name, this.#byName.get(name).validate?.(texts)]);
    const errors = messages.filter(([, message]) => message);
    return errors.length ? Object.fromEntries(errors) : null;
  }

  /** Shows each error at its field, and returns the messages that belong to none. */
  showErrors(errors) {
    const worded = (message) => inFormWords(message, this.benchmark);
    for (const [name, each] of this.#byName) each.showError(worded(errors[name] ?? ""));
    const unplaced = Object.keys(errors).filter((name) => !this.#byName.has(name));
    return unplaced.map((name) => worded(errors[name]));
  }

  focusFirstOf(errors) {
    const first = Object.keys(errors).find((name) => this.#byName.has(name));
    this.#byName.get(first)?.focus();
  }
}

function sectionsOf({ sections, axes }) {
  if (Object.keys(sections).length) return sections;
  const named = (role) => axes.filter((axis) => axis.role === role).map((axis) => axis.name);
  return { Workload: ["preset", ...named("workload")], Race: named("knob") };
}

function axisControl(benchmark, axis, onEdit) {
  const { control, options } = axis.field;
  if (control === "slider") return sliderControl(axis, axisLabel(axis), onEdit);
  if (control === "segments") return segmentsControl(options, onEdit);
  if (control === "menu") {
    const offered = options.filter((text) => text !== "none" || String(axis.texts) !== "none");
    return menuControl(offered, axis.groups, "Default", onEdit);
  }
  if (!options.length || options.length > MOST_CHIPS) return textControl(axis, onEdit);
  const ofThisAxis = benchmark.contenders.filter(({ params }) => String(Object.keys(params)) === axis.name);
  const missing = new Map(ofThisAxis.map(({ params, missing }) => [String(params[axis.name]), missing]));
  return chipsControl(axis, missing, onEdit);
}
