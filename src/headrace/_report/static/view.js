// Shows a view, the JSON that headrace._report.views makes of a run, a comparison or a case's history.
// Needs theme.css, view.css and the global Plotly.

import { headlineCards, prose, rankedCards, unbroken } from "./cards.js";
import { chartCard, refreshPlots } from "./charts.js";
import { h, sync } from "./nodes.js";
import { tableCard } from "./table.js";

const COPIED_MS = 1500;

const SECTIONS = {
  banner: ({ text }) => h("p", { class: "v-banner" }, prose(text)),
  verdict: ({ paragraphs }) => h("div", { class: "v-verdict" }, paragraphs.map((text) => h("p", {}, prose(text)))),
  cards: headlineCards,
  ranking: rankedCards,
  charts: ({ charts }) => h("div", { class: "v-charts" }, charts.map(chartCard)),
  table: tableCard,
  notes: ({ notes }) => h("ul", { class: "card v-notes" }, notes.map(noteLine)),
};

/**
 * Fills `element`, changing only what differs from the last call.
 * `onQuery` gets the whole query of the view that the reader asks for next.
 * `onFollow` gets a row's `case`; without it, rows have no History button.
 */
export function renderView(element, view, { onQuery, onFollow } = {}) {
  const ask = (changes) => {
    const entries = Object.entries({ ...view.query, ...changes });
    onQuery?.(Object.fromEntries(entries.filter(([, value]) => value !== "")));
  };
  const sections = view.sections.map((section) =>
    h(
      "section",
      { key: section.id, "data-section": section.id, "data-tone": section.tone },
      section.title &&
        h("header", {}, h("h3", {}, section.title), section.about && h("p", { class: "muted" }, section.about)),
      SECTIONS[section.type](section, { ask, onFollow }),
    ),
  );
  sync(element, [h("div", { class: "view", "data-kind": view.kind }, viewHead(view, ask), sections)]);
  refreshPlots();
}

function viewHead(view, ask) {
  const settings = view.settings.map(([name, value]) => h("li", {}, h("span", { class: "muted" }, name), ` ${value}`));
  return h(
    "header",
    { key: "head", class: "v-head" },
    h("h2", {}, view.title),
    view.facts && h("p", { key: "facts", class: "muted" }, view.facts),
    view.command && commandLine(view.command),
    view.choices.map((choice) => choiceField(choice, ask)),
    settings.length > 0 && h("ul", { key: "settings", class: "v-settings" }, settings),
  );
}

function choiceField({ name, label, value, options }, ask) {
  const onchange = ({ target }) => ask({ [name]: target.value, page: "" });
  return h(
    "label",
    { key: name, class: "v-choice" },
    h("span", {}, label),
    h("select", { value, onchange }, options.map((option) => h("option", { value: option.value }, option.label))),
  );
}

function commandLine(command) {
  const onclick = async ({ currentTarget: button }) => {
    const label = button.firstChild;
    try {
      await navigator.clipboard.writeText(command);
      label.data = "Copied";
    } catch {
      // The clipboard is closed to pages served over plain HTTP from another host.
      getSelection().selectAllChildren(button.previousSibling);
      label.data = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (label.data = "Copy"), COPIED_MS);
  };
  return h(
    "div",
    { key: "command", class: "v-command" },
    h("code", {}, command.split(/( )/).map((word) => (word.includes("-") ? unbroken(word) : word))),
    h("button", { type: "button", class: "small", "aria-live": "polite", title: "Copy the command", onclick }, "Copy"),
  );
}

function noteLine({ tag, tone, text }) {
  return h("li", { "data-tone": tone }, h("span", { class: "v-badge" }, tag), h("p", {}, prose(text)));
}
