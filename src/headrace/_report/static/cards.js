// Headline cards and ranked cards.

import { h } from "./nodes.js";

const MOST_CARDS_IN_A_ROW = 6;

export function headlineCards({ cards }) {
  const style = { "--count": Math.min(cards.length, MOST_CARDS_IN_A_ROW) };
  return h("div", { class: "v-cards", style }, cards.map(headlineCard));
}

function headlineCard(card) {
  const parts = card.parts.filter((part) => part.share);
  return h(
    "div",
    { class: "card v-headline", "data-tone": card.tone },
    h("p", { class: "v-label" }, card.label, card.badge && h("span", { class: "v-badge" }, card.badge)),
    bigFigure(card),
    card.detail && h("p", { class: "v-detail" }, prose(card.detail)),
    parts.length > 0 && h("div", { class: "v-meter v-split" }, parts.map(meterFill)),
    card.parts.length > 0 && h("dl", { class: "v-parts" }, card.parts.map(partLine)),
    card.facts.length > 0 && factList(card),
  );
}

function partLine({ name, value, share, color }) {
  return h(
    "div",
    { style: { "--color": color } },
    h("dt", {}, name),
    h("dd", {}, value, h("span", { class: "muted" }, `${Math.round(share * 100)}%`)),
  );
}

export function rankedCards({ cards, absent }) {
  return [
    cards.length > 0 && h("ol", { key: "ranked", class: "v-ranking" }, cards.map(rankedCard)),
    absent.length > 0 && h("ul", { key: "absent", class: "v-absent" }, absent.map(absentLine)),
  ];
}

function rankedCard(card) {
  return h(
    "li",
    { class: "card v-ranked", "data-tone": card.tone },
    h(
      "div",
      { class: "v-contender" },
      h("span", { class: "v-rank" }, card.rank),
      h("h4", {}, card.name),
      card.badge && h("span", { class: "v-badge" }, card.badge),
    ),
    bigFigure(card),
    h("p", { class: "v-detail" }, card.detail),
    h("div", { class: "v-meter" }, meterFill(card)),
    factList(card),
    card.caveats.map((caveat) => h("p", { class: "v-caveat" }, caveat)),
  );
}

function absentLine({ name, status, tone, reason }) {
  return h(
    "li",
    { "data-tone": tone },
    h("strong", {}, name),
    h("span", { class: "v-badge" }, status),
    h("span", { class: "muted" }, prose(reason)),
  );
}

function factList({ facts }) {
  const lines = facts.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", { class: "v-facts" }, lines);
}

function bigFigure({ value, unit }) {
  return h("p", { class: "v-figure" }, h("strong", {}, value), unit && [" ", unbroken(unit)]);
}

function meterFill({ share, color }) {
  return h("span", { style: { width: `${share * 100}%`, "--color": color } });
}

/** Text in which `backticks` mark code, and no line ends inside a --flag. */
export function prose(text) {
  const flagged = (plain) => plain.split(/(--[\w-]+)/).map((piece, place) => (place % 2 ? unbroken(piece) : piece));
  return text.split(/`([^`]+)`/).map((piece, place) => (place % 2 ? h("code", {}, flagged(piece)) : flagged(piece)));
}

export function unbroken(word) {
  return h("span", { class: "v-word" }, word);
}
