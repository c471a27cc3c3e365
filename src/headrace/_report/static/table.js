// Tables with their filter and pages.

import { h } from "./nodes.js";

const TYPING_PAUSE_MS = 200;
let typingTimer;

export function tableCard({ tables, paging, title }, { ask, onFollow }) {
  const filtered = paging && (paging.filter || paging.total > 10);
  return h(
    "div",
    { class: "card v-tables" },
    filtered && filterBar(paging, ask),
    tables.map((table, place) => [
      table.heading && h("h4", { key: `heading ${place}` }, table.heading),
      h(
        "div",
        { key: place, class: "v-scroll", tabindex: 0, role: "region", "aria-label": table.heading || title },
        tableOf(table, onFollow),
      ),
    ]),
    tables.length === 0 && h("p", { key: "lack", class: "v-lack" }, paging?.filter ? "Nothing matches." : "No figures."),
  );
}

function filterBar({ filter, page, size, total }, ask) {
  const pages = Math.ceil(total / size);
  const count = (number) => number.toLocaleString("en");
  const oninput = ({ target }) => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => ask({ filter: target.value, page: "" }), TYPING_PAUSE_MS);
  };
  // Not `disabled`, which would drop the focus on reaching the last page.
  const turn = (label, to) => {
    const possible = to >= 1 && to <= pages;
    const onclick = () => possible && ask({ page: String(to) });
    return h("button", { type: "button", class: "small", "aria-disabled": !possible, onclick }, label);
  };
  const shown = `${count((page - 1) * size + 1)}–${count(Math.min(page * size, total))} of `;
  return h(
    "div",
    { key: "bar", class: "v-bar" },
    h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the rows", value: filter, oninput }),
    h("span", { class: "muted", role: "status" }, pages > 1 ? shown + count(total) : `${count(total)} in all`),
    pages > 1 && [turn("Previous", page - 1), turn("Next", page + 1)],
  );
}

function tableOf({ columns, rows }, onFollow) {
  const follows = onFollow && rows.some((row) => row.case);
  const margined = columns.map((_, place) => rows.some((row) => row.margins?.[place]));
  const side = (column) => (column.left ? "v-left" : null);
  const head = columns.map((column) =>
    h("th", { scope: "col", class: side(column) }, column.title, column.unit && h("small", {}, column.unit)),
  );
  const follow = (row) =>
    h("button", { type: "button", class: "quiet small", onclick: () => onFollow(row.case) }, "History");
  const line = (row) =>
    h(
      "tr",
      { "data-tone": row.tone },
      row.cells.map((cell, place) => {
        const content = columns[place].title === "verdict" ? h("span", { class: "v-badge" }, cell) : cell;
        return h("td", { class: side(columns[place]) }, content, margined[place] && h("small", {}, ` ${row.margins[place]}`));
      }),
      follows && h("td", { class: "v-follow" }, row.case && follow(row)),
    );
  const last = follows && h("th", { scope: "col", "aria-label": "History" });
  return h("table", {}, h("thead", {}, h("tr", {}, head, last)), h("tbody", {}, rows.map(line)));
}
