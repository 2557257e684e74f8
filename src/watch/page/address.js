// The page's address, which names the moment and the map on show, and the way that a time is written.

const MAPS = ["rollout", "condensed", "forecast", "outlook"];
const LISTS = ["junctions", "saccades", "events"];
/** Safari refuses more than 100 changes of address in 30 s. */
const REWRITE_MS = 350;

/** As m:ss.mmm or h:mm:ss.mmm, with as many more decimals as it takes to name the moment exactly. */
export function clock(seconds) {
  const [whole, decimals] = seconds.toFixed(9).split(".");
  const two = (number) => String(number % 60).padStart(2, "0");
  const [minutes, hours] = [Math.floor(whole / 60), Math.floor(whole / 3600)];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole)}.${decimals.replace(/0{1,6}$/, "")}`;
}

/** Seconds, m:ss or h:mm:ss, with a decimal point or comma. Undefined for anything else. */
function parseTime(text) {
  const time = text.trim().replace(",", ".");
  if (!/^((\d+\.?\d*|\.\d+)(e-?\d+)?|\d+(:[0-5]?\d){1,2}(\.\d*)?)$/.test(time)) return undefined;
  const seconds = time.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
  return Number(seconds.toFixed(9));
}

const query = new URLSearchParams(location.search);
/** What was wrong with the address that the page was opened at. */
export const complaints = [];

function read(key, parse, wanted) {
  if (!query.has(key)) return undefined;
  const value = parse(query.get(key));
  if (value === undefined) complaints.push(`“${key}=${query.get(key)}” in the address was left out: give ${wanted}.`);
  return value;
}

export const asked = {
  t: read("t", parseTime, "a time such as 65.2, 1:05 or 1:02:05"),
  map: read("map", (text) => MAPS.find((map) => map === text), `one of ${MAPS.join(", ")}`),
  horizon_s: read("horizon", (text) => (Number(text) > 0 ? Number(text) : undefined), "seconds, such as 0.25"),
  list: read("list", (text) => LISTS.find((list) => list === text), `one of ${LISTS.join(", ")}`),
};

let resting;

/** Puts these keys in the address, and takes out those that are undefined. */
export function follow(keys) {
  for (const [key, value] of Object.entries(keys)) {
    if (value === undefined) query.delete(key);
    else query.set(key, value);
  }
  if (!resting) rewrite();
}

function rewrite() {
  const search = `?${query}`.replaceAll("%3A", ":");
  resting = undefined;
  if (search === (location.search || "?")) return;
  history.replaceState(null, "", search);
  resting = setTimeout(rewrite, REWRITE_MS);
}
