// The page's address holds what is shown, so that it can be shared: ?find=&stack=&state=&cursor=#JOB.

export const chosen = (name) => new URLSearchParams(location.search).get(name) ?? "";

export const chosenJob = () => location.hash.slice(1);

// linkTo returns the present address with these parameters changed.
export function linkTo(changes) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.href;
}

export function choose(changes) {
  history.replaceState(null, "", linkTo(changes));
}
