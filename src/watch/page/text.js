// Puts words and figures on the page. Whatever came in a message enters it as a text node, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const shown = new Map();

/** Rebuilds an element only when its data has changed, so that text can be selected while the page runs. */
export function update(id, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(id) !== key) $(id).replaceChildren(...build(data));
  shown.set(id, key);
}

export const setText = (id, text) => update(id, text, () => [text]);

export const count = (number) => number.toLocaleString("en");

export const percent = (share) => `${Math.round(100 * share)}%`;

/** Rows of `[name, share]`. */
export function bars(id, rows, otherwise = "nothing yet") {
  const [least, most] = [Math.min, Math.max].map((pick) => pick(...rows.map(([, share]) => share)));
  const row = ([name, share]) => {
    const [bar, top] = [element("i", ""), share === most && share > least ? "top" : ""];
    bar.style.width = percent(share);
    return [element("span", top, name), element("div", "", bar), element("b", top, percent(share))];
  };
  update(id, rows, () => (rows.length ? rows.flatMap(row) : [element("p", "", otherwise)]));
}

/** Rows of `[name, value, tone]`. */
export function facts(id, rows) {
  update(id, rows, () => rows.flatMap(([name, value, tone = ""]) => [element("dt", "", name), element("dd", tone, value)]));
}

const MOST_LETTERS = 24;

/** A rig's own name for something, cut to a length that a label has room for. */
export function shortened(name) {
  const letters = [...name];
  return letters.length > MOST_LETTERS ? `${letters.slice(0, MOST_LETTERS - 1).join("")}…` : name;
}
