// A form's fields, from the benchmark's axes. Each is known by the name that the server's errors use.

import { h } from "../element.js";
import { sentence } from "../wording.js";
import { chipsControl, menuControl, segmentsControl } from "./choice-controls.js";
import { field } from "./field.js";
import { sliderControl, textControl } from "./text-controls.js";

const MOST_CHIPS = 30;

export class Fields {
  #byName = new Map();

  constructor(benchmark, hints, settings, onEdit) {
    this.benchmark = benchmark;
    this.settings = settings;
    const edit = (change) => (texts) => {
      change(texts);
      onEdit();
    };
    for (const axis of benchmark.axes) {
      const hint = { label: sentence(axis.name), help: axis.help, ...hints.fields[axis.name] };
      const control = axisControl(
        benchmark,
        axis,
        hint,
        edit((texts) => settings.setAxis(axis.name, texts)),
      );
      this.#byName.set(`axes.${axis.name}`, field(hint, control));
    }
    const presets = Object.keys(benchmark.presets);
    if (presets.length) {
      const menu = menuControl(
        presets,
        [],
        "None",
        edit((texts) => settings.setPreset(texts?.[0] ?? null)),
      );
      this.#byName.set("preset", field({ label: "Preset" }, menu));
    }
    const rounds = roundsControl(edit((texts) => settings.setEffort({ rounds: texts?.[0] ?? null })));
    const help = "Trials of each case. More give tighter intervals. A quick run has one.";
    this.#byName.set("rounds", field({ label: "Rounds", help }, rounds));
    this.#arrange(hints.sections);
  }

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
    const folded = h(
      "div.form-section",
      null,
      [...rest].map((each) => each.node),
    );
    this.folded = h("details", null, h("summary", null, "More settings"), folded);
  }

  /** `values` are what the axes come to, and show in each field that has not been edited. */
  show(values) {
    const { axes, preset, rounds } = this.settings;
    for (const { name } of this.benchmark.axes) {
      this.#byName.get(`axes.${name}`).show(axes[name] ?? values[name] ?? [], name in axes);
    }
    this.#byName.get("preset")?.show([preset], preset !== null);
    this.#byName.get("rounds").show(rounds === null ? [] : [rounds], rounds !== null);
  }

  /** The errors that need no server to be found. */
  objections() {
    const { axes, rounds } = this.settings;
    const edits = Object.entries(axes).map(([name, texts]) => [`axes.${name}`, texts]);
    if (rounds !== null) edits.push(["rounds", [rounds]]);
    const verdicts = edits.map(([name, texts]) => [name, this.#byName.get(name).objection?.(texts)]);
    return Object.fromEntries(verdicts.filter(([, message]) => message));
  }

  /** Returns the messages that belong to no field. */
  showErrors(errors) {
    for (const [name, each] of this.#byName) each.showError(errors[name]);
    return Object.entries(errors).flatMap(([name, message]) => (this.#byName.has(name) ? [] : [message]));
  }

  focusFirstOf(errors) {
    Object.keys(errors)
      .map((name) => this.#byName.get(name))
      .find(Boolean)
      ?.focus();
  }
}

function axisControl(benchmark, axis, hint, onEdit) {
  if (hint.stops) return sliderControl(axis, hint, onEdit);
  if (hint.oneOf) return segmentsControl(hint.oneOf, onEdit);
  if (hint.menu)
    return menuControl(
      axis.choice_texts.filter((text) => text !== "none"),
      axis.groups,
      "Default",
      onEdit,
    );
  if (!axis.choices || axis.choices.length > MOST_CHIPS) return textControl(axis, onEdit);
  const alone = benchmark.contenders.filter(({ params }) => String(Object.keys(params)) === axis.name);
  const missing = new Map(alone.map(({ params, missing }) => [String(params[axis.name]), missing]));
  return chipsControl(axis, missing, onEdit);
}

function roundsControl(onEdit) {
  const control = textControl({ type: "integer", texts: [], derived_from: [] }, onEdit);
  control.input.inputMode = "numeric";
  return {
    ...control,
    objection: ([text]) => !/^[1-9]\d*$/.test(text) && "Give a whole number, at least 1.",
  };
}
