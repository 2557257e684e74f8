// One of the day's lists as a table, which is sorted, filtered and shown a page at a time.

import { LISTS } from "./columns.js";
import { $, count, element, setText } from "./text.js";

const PAGE_ROWS = 7;
/** A longer value, such as an event's data, is given whole beside the prediction. */
const MOST_LETTERS = 60;
const collator = new Intl.Collator("en", { numeric: true });

const compare = (one, other) => (typeof one === "number" ? one - other : collator.compare(one, other));
const brief = (text) => (text.length > MOST_LETTERS ? `${[...text].slice(0, MOST_LETTERS).join("")}…` : text);

export class List {
  #name;
  #all = [];
  /** Those that pass the filters, in the order shown. */
  rows = [];
  #order = { column: undefined, sign: 1 };
  #first = 0;
  #marked;
  #pick;
  #changed;

  /** `pick` is given a row that is clicked. `changed` is called when `rows` has. */
  constructor(pick, changed) {
    [this.#pick, this.#changed] = [pick, changed];
    for (const id of ["only", "search"]) $(id).addEventListener("input", () => this.#arrange());
    $("earlier-rows").addEventListener("click", () => this.#turnTo(this.#first - PAGE_ROWS));
    $("later-rows").addEventListener("click", () => this.#turnTo(this.#first + PAGE_ROWS));
    $("list").addEventListener("keydown", (event) => this.#press(event));
  }

  open(name, all) {
    const { columns, filters } = LISTS[name];
    [this.#name, this.#all, this.#order] = [name, all, { column: columns[0], sign: 1 }];
    $("only").replaceChildren(...["all", ...Object.keys(filters)].map((filter) => new Option(filter)));
    $("search").value = "";
    $("headings").replaceChildren(...columns.map((column) => this.#heading(column)));
    this.#arrange();
  }

  #heading(column) {
    const button = Object.assign(element("button", "", column.name), { title: column.meaning });
    button.addEventListener("click", () => {
      this.#order = { column, sign: this.#order.column === column ? -this.#order.sign : 1 };
      this.#arrange();
    });
    return element("th", "", button);
  }

  /** Rows that have no value go last, whichever way the rest are sorted. */
  #arrange() {
    const { columns, filters } = LISTS[this.#name];
    const { column, sign } = this.#order;
    const sought = $("search").value.trim().toLowerCase();
    const hasText = (row) => !sought || columns.some(({ text }) => text(row).toLowerCase().includes(sought));
    const kept = this.#all.filter(filters[$("only").value] ?? Boolean).filter(hasText);
    const keyed = kept.map((row) => [column.value(row), row]);
    keyed.sort(([one], [other]) => (one === undefined || other === undefined ? (one === undefined) - (other === undefined) : sign * compare(one, other)));
    this.rows = keyed.map(([, row]) => row);
    columns.forEach((each, index) => {
      $("headings").children[index].ariaSort = each !== column ? null : sign > 0 ? "ascending" : "descending";
    });
    this.#turnTo(0);
    this.#changed();
  }

  /** Marks the row of the moment. A list in order of time turns to it, and any other stays where the reader is. */
  mark(row) {
    this.#marked = row;
    const place = this.#order.column.name === "time" ? this.rows.indexOf(row) : -1;
    this.#turnTo(place < 0 ? this.#first : place);
  }

  #press(event) {
    const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const place = this.rows.indexOf(this.#marked) + by;
    if (!this.rows[place]) return;
    this.#turnTo(place);
    this.#pick(this.rows[place]);
  }

  /** Shows the page that has the row at `place`. */
  #turnTo(place) {
    this.#first = place - (place % PAGE_ROWS);
    const shown = this.rows.slice(this.#first, this.#first + PAGE_ROWS);
    const end = this.#first + shown.length;
    $("rows").replaceChildren(...shown.map((row) => this.#line(row)));
    $("earlier-rows").disabled = this.#first === 0;
    $("later-rows").disabled = end === this.rows.length;
    const filtered = this.rows.length < this.#all.length ? `, filtered from ${count(this.#all.length)}` : "";
    const range = shown.length ? `${count(this.#first + 1)} to ${count(end)} of ${count(this.rows.length)}` : `no ${this.#name}`;
    setText("listed", range + filtered);
  }

  #line(row) {
    const cells = LISTS[this.#name].columns.map(({ text, tone }) => element("td", tone(row), brief(text(row))));
    const line = element("tr", row === this.#marked ? "marked" : "", ...cells);
    line.addEventListener("click", () => this.#pick(row));
    return line;
  }
}
