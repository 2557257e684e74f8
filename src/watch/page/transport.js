// The controls that scrub through a recording.

import { $, setText } from "./text.js";

function clock(seconds) {
  const tenths = Math.floor(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export class Transport {
  /** The server's description of the recording, if this is one. */
  #recording;
  #t = Number(new URLSearchParams(location.search).get("t")) || 0;
  /** When `#t` was last moved on, while playing. */
  #moved;

  constructor() {
    $("scrub").addEventListener("input", ({ target }) => (this.#t = target.valueAsNumber));
    $("toggle").addEventListener("click", () => this.#play(this.#moved === undefined));
    for (const way of ["previous", "next"]) {
      $(way).addEventListener("click", () => {
        this.#play(false);
        this.#t = this.#recording[way] ?? this.#t;
      });
    }
    addEventListener("keydown", (event) => {
      const button = { " ": "toggle", ArrowLeft: "previous", ArrowRight: "next" }[event.key];
      if (!this.#recording || !button || event.altKey || event.metaKey || event.target.matches("select, #maps *, #horizons *")) return;
      event.preventDefault();
      $(button).click();
    });
  }

  #play(on) {
    if (on && this.#t >= this.#recording.seconds) this.#t = 0;
    this.#moved = on ? performance.now() : undefined;
    setText("toggle", on ? "Pause" : "Play");
  }

  /** Seconds into the recording, or undefined for a live daemon. */
  now() {
    if (!this.#recording) return undefined;
    if (this.#moved !== undefined) {
      const now = performance.now();
      this.#t += ((now - this.#moved) / 1000) * $("speed").value;
      this.#moved = now;
      if (this.#t >= this.#recording.seconds) this.#play(false);
    }
    this.#t = Math.max(0, Math.min(this.#t, this.#recording.seconds));
    return this.#t;
  }

  show(source) {
    this.#recording = "seconds" in source ? source : undefined;
    $("transport").hidden = !this.#recording;
    if (!this.#recording) return;
    Object.assign($("scrub"), { max: source.seconds, value: this.#t });
    for (const way of ["previous", "next"]) $(way).disabled = source[way] === null;
    setText("previous", `‹ ${source.step}`);
    setText("next", `${source.step} ›`);
    setText("time", `${clock(source.t)} / ${clock(source.seconds)}`);
  }
}
