// Sets the prediction of one junction, saccade or event beside what then happened.

import { bitsOf, decimal, degrees, endingOf, exitName, isCorrect, milliseconds, notesOf, spanOf, wentOf } from "./columns.js";
import { DIRECTIONS, drawMap, drawWindowGaze } from "./maze.js";
import { label } from "./panels.js";
import { $, element, percent, setText } from "./text.js";
import { place } from "./turns.js";

/** Each cell is its text, or that and a tone. */
function table(name, headings, rows) {
  const cell = (given) => (Array.isArray(given) ? element("td", given[1], given[0]) : element("td", "", given));
  const lines = rows.map(([heading, ...cells]) => element("tr", "", element("th", "", heading), ...cells.map(cell)));
  return element("table", name, element("tr", "", ...headings.map((heading) => element("th", "", heading))), ...lines);
}

/** Rows of `[name, value]`. Those with no value are left out. */
function factList(name, rows) {
  const given = rows.filter(([, value]) => value);
  return element("dl", name, ...given.flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)]));
}

function exits(row) {
  function chance(by, exit, index) {
    const tone = { true: "good", false: "bad" }[isCorrect(row, by)] ?? "";
    return row[by] ? [percent(row[by][index]), exit === row[`${by}_exit`] ? tone : "quiet"] : "–";
  }
  const line = (exit, index) => [exitName(exit), chance("choice", exit, index), chance("intent", exit, index), exit === row.outcome?.went ? "●" : ""];
  return table("exits", ["exit", "choice", "intent", "went"], DIRECTIONS.map(line));
}

function targets({ targets: forecast, outcome }) {
  const looked = (name) => (outcome?.gaze_valid_s ? percent(outcome.looking[name]) : "–");
  const lines = Object.entries(forecast).map(([name, share]) => [label(name), percent(share), looked(name)]);
  return table("targets", ["gaze on", "forecast", "looked"], lines);
}

function junctionParts(row) {
  const gaze = row.outcome && `${decimal(row.outcome.gaze_valid_s, 2)} s`;
  const outcome = factList("outcome", [["went", wentOf(row)], ["bits", bitsOf(row)], ["valid gaze", gaze], ["notes", notesOf(row)]]);
  return [element("div", "", exits(row), outcome), targets(row)];
}

function saccadeParts(row) {
  const line = (name, write) => [name, ...[row.predicted, row.landed].map((end) => (end ? write(end) : "–"))];
  const lines = [
    line("place", ({ at_px }) => `${at_px.join(", ")} px`),
    line("object", ({ object }) => object ?? "none"),
    line("size", ({ amplitude_deg }) => degrees(amplitude_deg)),
    line("duration", ({ duration_ms }) => milliseconds(duration_ms)),
  ];
  const error = row.error_deg !== null && degrees(row.error_deg);
  const outcome = factList("outcome", [["ending", endingOf(row)], ["error", error], ["notes", notesOf(row)]]);
  return [table("landing", ["", "predicted halfway", "landed"], lines), outcome];
}

function horizons(outlook) {
  if (!outlook) return element("p", "note", "There was no prediction then.");
  const line = ({ s, predicted, then }) => [
    `${s} s on`,
    predicted ? `${predicted[0]} ${percent(predicted[1])}` : "no object",
    then ? (then.object ?? "no object") : "no gaze",
    then ? degrees(then.error_deg) : "–",
  ];
  return table("horizons", [`outlook of ${decimal(outlook.frame_t, 3)} s`, "likeliest", "looked at", "from the peak"], outlook.horizons.map(line));
}

/** The one that an event names, or else the one that was under way. */
function junctionOf({ at, t, attention_seq }, junctions) {
  if (attention_seq !== null) return junctions.find(({ seq }) => seq === attention_seq);
  const last = junctions.findLast((junction) => junction.at <= at);
  return last && last.span[0] <= t && t <= last.span[1] ? last : undefined;
}

const fetchAt = async (path, { at }) => (await fetch(`${path}?t=${at}`)).json();
const junctionName = ({ seq, junction }) => `prediction ${seq}, at ${place(junction)}`;

/** Each gives a row's `name`, the `parts` that describe it, and what its `picture` needs if it has one. */
const DESCRIBE = {
  async junctions(row) {
    const [view, sequel] = await Promise.all([fetchAt("view", row), fetchAt("sequel", row)]);
    return { name: junctionName(row), parts: junctionParts(row), picture: { view, gaze: sequel.window } };
  },
  saccades: (row) => ({ name: `saccade ${row.id}`, parts: saccadeParts(row) }),
  async events(row, day) {
    const facts = factList("event", [["event", row.label], ["game time", `${decimal(row.t, 3)} s`], ["excludes", spanOf(row)], ["data", row.data]]);
    const junction = junctionOf(row, day.junctions);
    const about = junction ? await DESCRIBE.junctions(junction) : { name: "", parts: [horizons((await fetchAt("sequel", row)).outlook)] };
    return { ...about, parts: [...about.parts, facts] };
  },
};

const NOTHING = { name: "", parts: [element("p", "note", "Click a row, or a mark on the timeline.")] };
let wanted;
let picture;

function drawPicture() {
  if (!picture) return;
  drawMap($("window-map"), picture.view, "forecast");
  drawWindowGaze($("window-gaze"), picture.view, picture.gaze);
}
new ResizeObserver(drawPicture).observe($("window-map"));

export async function showDetail(list, row, day) {
  wanted = row;
  const failure = (error) => ({ name: "", parts: [element("p", "warn", `The viewer does not answer (${error.message}).`)] });
  const detail = row ? await Promise.resolve(DESCRIBE[list](row, day)).catch(failure) : NOTHING;
  if (wanted !== row) return;
  picture = detail.picture;
  setText("detail-name", detail.name);
  $("compared").replaceChildren(...detail.parts);
  $("window").hidden = !picture;
  drawPicture();
}
