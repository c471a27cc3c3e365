// Describing elements, and bringing the page in line with a description. Elements that stay are kept,
// and with them focus, selection and scroll. Text only ever becomes text nodes.

/** An element's description. `key` identifies it among its siblings; `draw` takes over its content. */
export function h(tag, properties, ...children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  return { tag, properties, children: present.map((child) => (child.tag ? child : String(child))) };
}

const described = new WeakMap();

export function sync(parent, children) {
  const keyOf = (child, place) => (child.tag ? `${child.tag}:${child.properties.key ?? place}` : `#${place}`);
  const wanted = new Set(children.map(keyOf));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = described.get(node)?.key;
    if (wanted.has(key) && !kept.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  children.forEach((child, place) => {
    const key = keyOf(child, place);
    const node = kept.get(key) ?? (child.tag ? document.createElement(child.tag) : new Text());
    kept.delete(key);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child.tag) update(node, child, described.get(node)?.properties ?? {});
    else if (node.data !== child) node.data = child;
    described.set(node, { key, properties: child.properties });
  });
}

function update(element, { properties, children }, before) {
  const { key, draw, value, style = {}, ...attributes } = properties;
  for (const name of Object.keys({ ...before, ...attributes })) {
    const setting = attributes[name];
    if (["key", "draw", "value", "style"].includes(name) || setting === before[name]) continue;
    if (name.startsWith("on")) element[name] = setting;
    else if (setting === undefined || setting === null) element.removeAttribute(name);
    else element.setAttribute(name, setting);
  }
  for (const [name, setting] of Object.entries(style)) element.style.setProperty(name, setting);
  if (draw) draw(element);
  else sync(element, children);
  // An answer to an earlier keystroke must not undo a later one.
  const typing = element.tagName === "INPUT" && element === document.activeElement;
  if (value !== undefined && !typing && (element.value !== value || element.tagName === "OPTION")) {
    element.value = value;
  }
}
