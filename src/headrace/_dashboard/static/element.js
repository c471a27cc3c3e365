// Building DOM nodes. Strings become text nodes and are never parsed, so names from files stay text.

let lastId = 0;

export const uniqueId = () => `control-${++lastId}`;

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.brand", {href, onclick}, "text", node, [more])`. Null and false leave out an attribute or a child. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

export const fill = (node, ...children) => node.replaceChildren(...present(children));

export const button = (selector, label, onclick, attributes) =>
  h(`button${selector}`, { type: "button", onclick, ...attributes }, label);
