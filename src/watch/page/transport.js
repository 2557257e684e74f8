// The controls that move through a recording.

import { asked, clock, follow } from "./address.js";
import { $, setText } from "./text.js";

const WAYS = { ArrowLeft: "previous", ArrowRight: "next" };

/** So that the time on show, which has three decimals, names the moment exactly. */
export const toMillisecond = (seconds) => Math.round(1000 * seconds) / 1000;

export class Transport {
  /** The server's description of the recording, if this is one. */
  #recording;
  #t = asked.t ?? 0;
  /** While playing: when the position was last moved on, and to where. */
  #playing;
  /** Each step starts from where the last one led, so those that are asked for quickly wait here. */
  #steps = [];

  constructor() {
    $("scrub").addEventListener("input", ({ target }) => this.#seek(toMillisecond(target.valueAsNumber)));
    $("toggle").addEventListener("click", () => this.#play(!this.#playing));
    for (const way of Object.values(WAYS)) $(way).addEventListener("click", () => this.#step(way));
    addEventListener("keydown", (event) => this.#press(event));
  }

  #press(event) {
    const { key, target, repeat } = event;
    if (!this.#recording || event.altKey || event.metaKey || event.ctrlKey || target.matches("#search")) return;
    if (key === " " && !target.matches("select")) this.#play(!this.#playing);
    else if (!(key in WAYS)) return;
    else if (!repeat || !this.#steps.length) this.#step(WAYS[key]);
    event.preventDefault();
  }

  #step(way) {
    this.#play(false);
    this.#steps.push(way);
  }

  #seek(t) {
    [this.#t, this.#steps] = [t, []];
    if (this.#playing) this.#playing.t = t;
  }

  /** Pauses at a moment. */
  goTo(t) {
    this.#play(false);
    this.#seek(t);
  }

  #play(on) {
    if (on) this.#seek(this.#t < this.#recording.seconds ? this.#t : 0);
    this.#playing = on ? { at_ms: performance.now(), t: this.#t } : undefined;
    setText("toggle", on ? "Pause" : "Play");
  }

  #playOn() {
    const at_ms = performance.now();
    const t = this.#playing.t + ((at_ms - this.#playing.at_ms) / 1000) * $("speed").value;
    [this.#playing, this.#t] = [{ at_ms, t }, toMillisecond(t)];
    if (this.#t >= this.#recording.seconds) this.#play(false);
  }

  /** Seconds into the recording, or undefined for a live daemon. */
  now() {
    if (!this.#recording) return undefined;
    const { seconds, t: shown, has_day } = this.#recording;
    if (this.#playing) this.#playOn();
    // The length of a recording with no index is known only once it has been read.
    if (has_day) this.#t = Math.min(this.#t, seconds);
    if (this.#steps.length && shown === Math.min(this.#t, seconds)) this.#t = this.#recording[this.#steps.shift()] ?? shown;
    return Math.min(this.#t, seconds);
  }

  show(source) {
    this.#recording = "seconds" in source ? source : undefined;
    $("transport").hidden = !this.#recording;
    if (!this.#recording) return;
    Object.assign($("scrub"), { max: source.seconds, value: this.#t });
    for (const way of Object.values(WAYS)) $(way).disabled = source[way] === null;
    setText("previous", `‹ ${source.step}`);
    setText("next", `${source.step} ›`);
    setText("time", `${clock(source.t)} / ${clock(source.seconds)}`);
    follow({ t: this.#t ? clock(this.#t) : undefined });
  }
}
