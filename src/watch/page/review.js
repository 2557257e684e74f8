// Ties a recording's timeline, lists and comparison to the moment on show.

import { asked, follow } from "./address.js";
import { LISTS } from "./columns.js";
import { showDetail } from "./detail.js";
import { List } from "./list.js";
import { $, count, element, percent, setText } from "./text.js";
import { Timeline } from "./timeline.js";

const MID_RUN = "began in mid-run: scores are of this recording, latency and counts of the whole run";

export class Review {
  #transport;
  #list = new List((row) => this.#pick(this.#name, row), () => this.#timeline.highlight(this.#name, this.#list.rows));
  #timeline = new Timeline((name, row) => this.#pick(name, row), (t) => this.#transport.goTo(t));
  /** All the lists, once the server has read the whole recording. */
  #day;
  #isAsked = false;
  /** The list that is open, and its row that is compared. */
  #name;
  #row;
  #t;

  constructor(transport) {
    this.#transport = transport;
  }

  show(source) {
    const isRecording = "seconds" in source;
    document.body.classList.toggle("recording", isRecording);
    $("review").hidden = !isRecording;
    if (!isRecording) return;
    const progress = `reading the recording: ${percent(source.read_s / (source.seconds || 1))}`;
    setText("day-note", !source.has_day ? progress : source.began_in_mid_run ? MID_RUN : "");
    const hasMoved = this.#t !== source.t;
    this.#t = source.t;
    this.#timeline.showMoment(source);
    if (this.#day && hasMoved) this.#followMoment();
    if (!this.#day && source.has_day && !this.#isAsked) this.#load(source.seconds);
  }

  async #load(seconds) {
    this.#isAsked = true;
    try {
      this.#day = await (await fetch("day")).json();
    } finally {
      this.#isAsked = false;
    }
    const names = Object.keys(LISTS);
    $("lists").replaceChildren(...names.map((name) => this.#tab(name)));
    this.#timeline.open(this.#day, seconds);
    this.#open(asked.list ?? names.find((name) => this.#day[name].length) ?? names[0]);
    this.#compare(this.#latest());
  }

  #tab(name) {
    const button = element("button", "", `${name} ${count(this.#day[name].length)}`);
    button.dataset.list = name;
    button.addEventListener("click", () => {
      this.#open(name);
      follow({ list: name });
      this.#compare(this.#latest());
    });
    return button;
  }

  #open(name) {
    this.#name = name;
    for (const button of $("lists").children) button.ariaPressed = button.dataset.list === name;
    this.#list.open(name, this.#day[name]);
  }

  #pick(name, row) {
    if (name !== this.#name) this.#open(name);
    follow({ list: name });
    this.#transport.goTo(row.at);
    this.#compare(row);
  }

  #latest() {
    return this.#day[this.#name].findLast(({ at }) => at <= this.#t);
  }

  /** Of rows that share a moment, the one that was clicked stays. */
  #followMoment() {
    const row = this.#latest();
    if (row?.at !== this.#row?.at) this.#compare(row);
  }

  #compare(row) {
    this.#row = row;
    this.#list.mark(row);
    showDetail(this.#name, row, this.#day);
  }
}
