// Controls that offer choices. `onEdit` gets the texts of flags, or null for the default.

import { button, h, uniqueId } from "../element.js";

const MANY_CHIPS = 8;

const chip = (input, text) => h("label.chip", null, input, h("span", null, text));

/** Any number of the axis's choices. `missing` maps those that cannot run to the remedy. */
export function chipsControl(axis, missing, onEdit) {
  const optional = axis.choices.includes(null);
  const offered = axis.choice_texts.filter((_, index) => axis.choices[index] !== null);
  const boxes = offered.map((value) => h("input", { type: "checkbox", value, onchange: report }));
  const chips = boxes.map((box) => chip(box, box.value));

  function report() {
    const texts = boxes.filter((box) => box.checked).map((box) => box.value);
    onEdit(optional && !texts.length ? null : texts);
  }

  const toggleAll = button(".quiet.small", "", () => {
    const wanted = !boxes.some((box) => box.checked);
    for (const box of boxes) box.checked = wanted && !missing.get(box.value);
    report();
  });
  toggleAll.hidden = optional || boxes.length < MANY_CHIPS;

  const remedies = [];
  for (const [remedy, absent] of Map.groupBy(boxes, (box) => missing.get(box.value))) {
    if (!remedy) continue;
    const names = h("strong", null, absent.map((box) => box.value).join(", "));
    const parts = remedy.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));
    const line = h("p.field-help", { id: uniqueId() }, names, ": ", parts);
    for (const box of absent) {
      box.setAttribute("aria-describedby", line.id);
      box.parentElement.classList.add("missing");
      box.title = remedy;
    }
    remedies.push({ line, absent, installable: remedy.includes("`") });
  }

  /** What a command would install is always said. Missing hardware is, once it is asked for. */
  function show(texts) {
    for (const box of boxes) box.checked = texts.includes(box.value);
    toggleAll.textContent = boxes.some((box) => box.checked) ? "Clear" : "Select all";
    for (const { line, absent, installable } of remedies) {
      line.hidden = !installable && !absent.some((box) => box.checked);
    }
  }

  return {
    node: [h("div.chips", null, chips, toggleAll), remedies.map(({ line }) => line)],
    show,
    objection: (texts) => !texts.length && "Choose at least one.",
  };
}

export function segmentsControl(values, onEdit) {
  const name = uniqueId();
  const radios = values.map((value) =>
    h("input", { type: "radio", name, value, onchange: () => onEdit([value]) }),
  );
  return {
    node: h(
      "div.segments",
      null,
      radios.map((radio) => chip(radio, radio.value)),
    ),
    show: (texts) => radios.forEach((radio) => (radio.checked = radio.value === texts[0])),
  };
}

/** One choice, or one of the axis's groups. Names such as vgg-a/conv5 are listed under their first part. */
export function menuControl(values, groups, defaultLabel, onEdit) {
  const option = (value) => h("option", { value }, value);
  const families = Map.groupBy(values, (value) => (value.includes("/") ? value.split("/")[0] : ""));
  const input = h(
    "select",
    { onchange: () => onEdit(input.value ? [input.value] : null) },
    h("option", { value: "" }, defaultLabel),
    [...families].map(([label, members]) =>
      label ? h("optgroup", { label }, members.map(option)) : members.map(option),
    ),
    groups.length > 0 && h("optgroup", { label: "Several at once" }, groups.map(option)),
  );
  return { node: input, input, show: (texts, edited) => (input.value = edited ? texts[0] : "") };
}
