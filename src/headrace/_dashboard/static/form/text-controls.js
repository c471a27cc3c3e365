// Controls that take typed values. `onEdit` gets the texts of flags, or null for the default.

import { h } from "../element.js";

const isTuple = (axis) => axis.keeps_commas && !/path|JSON/.test(axis.type);

export function textControl(axis, onEdit) {
  const required = axis.texts.length === 0 && !axis.derived_from;
  const emptyMeans = required
    ? "required"
    : axis.if_none || (axis.texts[0] === "none" ? "optional" : "default");
  const input = h("input", {
    type: "text",
    autocomplete: "off",
    spellcheck: "false",
    placeholder: emptyMeans,
  });
  const legible = (text) => (isTuple(axis) && /^[\d,]+$/.test(text) ? text.replaceAll(",", "x") : text);
  let inherited = "";

  input.addEventListener("input", () => {
    // Commas sweep, except where they belong to the value: several tuples are set apart by semicolons.
    const texts = (isTuple(axis) ? input.value.split(";") : [input.value]).map((text) => text.trim());
    onEdit(texts.some(Boolean) ? texts.filter(Boolean) : null);
  });
  input.addEventListener("blur", () => (input.value ||= inherited));

  function show(texts, edited) {
    const shown = edited ? texts : texts.filter((each) => each !== "none").map(legible);
    const text = shown.join(axis.keeps_commas ? "; " : ", ");
    inherited = edited ? "" : text;
    input.placeholder = inherited || emptyMeans;
    // What is being typed, or has just been cleared, stays as it is.
    const typing = document.activeElement === input && (edited || !input.value);
    if (!typing && input.value !== text) input.value = text;
  }

  return { node: input, input, show };
}

/** A slider over `stops`, beside a box that takes any number between its ends, or a list of them. */
export function sliderControl(axis, { label, stops }, onEdit) {
  const box = textControl(axis, onEdit);
  const slider = h("input", {
    type: "range",
    min: 0,
    max: stops.length - 1,
    "aria-label": `${label} slider`,
  });
  const [least, most] = [stops[0], stops.at(-1)];
  const numbers = (texts) => texts.flatMap((text) => text.split(",")).map(Number);

  slider.addEventListener("input", () => {
    box.input.value = stops[slider.value];
    onEdit([box.input.value]);
  });

  function show(texts, edited) {
    box.show(texts, edited);
    const [first] = numbers(texts);
    if (!Number.isFinite(first)) return;
    slider.value = Math.max(
      0,
      stops.findLastIndex((stop) => stop <= first),
    );
    slider.ariaValueText = String(first);
    slider.style.setProperty("--filled", `${(100 * slider.value) / slider.max}%`);
  }

  function objection(texts) {
    const outside = numbers(texts).some((number) => number < least || number > most);
    return outside && `Choose from ${least} to ${most.toLocaleString("en")}.`;
  }

  return { node: h("div.slider", null, slider, box.node), input: box.input, show, objection };
}
