"""Finds text that a person cannot read on the page that a browser has open."""

#: From the least to the greatest that the page promises, with both sides of each change of layout.
WIDTHS = [640, 683, 720, 760, 761, 768, 1024, 1100, 1101, 1152, 1200, 1280, 1366, 1600, 1920]
FLAWS = """
const [scrolling] = arguments;
const [flaws, lines] = [[], []];
const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (walker.nextNode()) {
  const { data, parentElement: parent } = walker.currentNode;
  if (!data.trim() || !parent.checkVisibility()) continue;
  const range = new Range();
  range.selectNode(walker.currentNode);
  for (let { left, right, top, bottom } of range.getClientRects()) {
    for (let box = parent; box; box = box.parentElement) {
      if (getComputedStyle(box).display === "inline" || !box.getClientRects().length) continue;
      const edge = box.getBoundingClientRect();
      if (scrolling && box.matches(scrolling) && getComputedStyle(box).overflowY === "auto") {
        [top, bottom] = [top, bottom].map((y) => Math.max(edge.top, Math.min(y, edge.bottom)));
      }
      const beyond = Math.max(edge.left - left, right - edge.right, edge.top - top, bottom - edge.bottom);
      if (beyond > 1.5) flaws.push(`"${data}" leaves ${box.id || box.tagName}`);
    }
    const across = (other) => Math.min(right, other.right) - Math.max(left, other.left);
    const down = (other) => Math.min(bottom, other.bottom) - Math.max(top, other.top);
    const under = lines.filter((other) => across(other) > 1 && down(other) > 1.5);
    flaws.push(...under.map((other) => `"${data}" overlaps "${other.data}"`));
    lines.push({ left, right, top, bottom, data });
  }
}
const root = document.documentElement;
if (root.scrollWidth > root.clientWidth) flaws.push("the page is wider than its window");
return flaws;
"""


def flaws(browser, scrolling=""):
    """Each piece of text that is cut, leaves its panel or the window, or lies over another.

    `scrolling` selects the parts that are meant to be read by scrolling them up and down.
    """
    return browser.run(FLAWS, scrolling)


def flaws_by_width(browser, scrolling="", height=720):
    """The flaws at each width that has any."""
    found = {}
    for width in WIDTHS:
        browser.resize(width, height)
        found[width] = flaws(browser, scrolling)
    return {width: some for width, some in found.items() if some}
