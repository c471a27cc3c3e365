// A report's page. It holds every view whole, and answers queries itself as the dashboard's server would.

import { renderView } from "./view.js";

const { files, pageSize } = JSON.parse(document.getElementById("results").textContent);

function answer(views, query) {
  const workload = query.workload ?? "1";
  const view = views[workload - 1];
  const choices = views[0].choices.map((choice) => ({ ...choice, value: workload }));
  const sections = view.sections.map((section) => (section.paging ? pageOf(section, query) : section));
  return { ...view, choices, sections, query };
}

function pageOf(section, { filter = "", page = "1" }) {
  const words = filter.toLowerCase().split(/\s+/);
  const [whole] = section.tables;
  const matching = (whole?.rows ?? []).filter((row) => words.every((word) => row.text.toLowerCase().includes(word)));
  const rows = matching.slice((page - 1) * pageSize, page * pageSize);
  const paging = { filter, page: Number(page), size: pageSize, total: matching.length };
  return { ...section, paging, tables: rows.length > 0 ? [{ ...whole, rows }] : [] };
}

function added(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const main = document.querySelector("main");
const contents = files.length > 1 && added(main, "nav", { className: "r-contents", ariaLabel: "Files" });
files.forEach(({ name, views }, place) => {
  const id = `file-${place + 1}`;
  if (contents) added(contents, "a", { className: "button small", href: `#${id}`, textContent: name });
  const article = added(main, "article", { id });
  added(article, "p", { className: "r-file muted", textContent: name });
  const element = added(article, "div", {});
  const show = (query) => renderView(element, answer(views, query), { onQuery: show });
  show({});
});

document.getElementById("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
};
