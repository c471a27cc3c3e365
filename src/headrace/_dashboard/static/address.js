// Where the user is, kept after the # so that Back, reloads and bookmarks work: `#/page?name=value`.

export function address(page, parameters = {}) {
  const search = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return `#/${page}${search && `?${search}`}`;
}

export function currentAddress() {
  const [, page, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { page, parameters: Object.fromEntries(new URLSearchParams(search)) };
}

/** Record a choice made within the page, without opening the page anew. */
export function amendAddress(changes) {
  const { page, parameters } = currentAddress();
  history.replaceState(null, "", address(page, { ...parameters, ...changes }));
}

export const benchmarkAddress = (id) => address("race", { id });

export const runAddress = (id) => address("run", { id });
