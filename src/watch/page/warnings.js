// The page's state and its warnings. Warnings have places of a fixed size, so that nothing moves when one comes.

import { $, element, setText, update } from "./text.js";

/** The parts that scroll when a warning is too long for them. */
const PLACES = ["problems", "inputs", "saccade"];

export function showProblems(mode, tone, problems) {
  setText("mode", mode);
  $("mode").className = `badge ${tone}`;
  document.body.classList.toggle("dead", tone === "bad");
  setText("problem-count", `${problems.length || "no"} ${problems.length === 1 ? "warning" : "warnings"}`);
  update("problems", problems, () => problems.map((problem) => element("li", "", problem)));
}

/** Offers a button that lets the places grow, while any holds more than it shows. */
export function offerUnfolding() {
  const isUnfolded = document.body.classList.contains("unfolded");
  const hasMore = PLACES.map($).some((place) => place.scrollHeight > place.clientHeight + 1);
  $("unfold").hidden = !isUnfolded && !hasMore;
  setText("unfold", isUnfolded ? "show less" : "show all");
}

$("unfold").addEventListener("click", () => {
  document.body.classList.toggle("unfolded");
  offerUnfolding();
});
addEventListener("resize", offerUnfolding);
