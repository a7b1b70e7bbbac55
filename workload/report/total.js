// The total, its parts as one bar, and what it leaves out.
"use strict";

const PART_TITLES = {slot: "slot", weight: "weights", folded: "folded constants", state: "state", input: "inputs",
                     output: "outputs", reserve: "reserve"};
const MOST_NOTES = 5;

/** Those that take any bytes, largest first. */
function partsOf(total) {
  const parts = Object.entries(PART_TITLES).map(([key, title]) => ({key, title, bytes: total[key]}));
  return largestFirst(parts.filter(({bytes}) => bytes > 0));
}

/** Each dimension with the values that it takes. */
function describeDims(graphs) {
  return collect(graphs.flatMap(({dims}) => dims), ([name]) => name).map(([name, dims]) => {
    const values = [...new Set(dims.map(([, value]) => value))];
    return `${name}=${values.length > MOST_NOTES ? `${values[0]},${values[1]},…,${values.at(-1)}` : values}`;
  });
}

function showTotal({total, budget, graphs}) {
  const parts = partsOf(total);
  byId("total").textContent = rounded(total.bytes);
  byId("total-note").textContent = `${grouped(total.bytes)} bytes of device memory`;
  byId("bindings").textContent = graphs.length > 1 ? `${grouped(graphs.length)} graphs in one slot` : "";
  byId("bindings").append(...describeDims(graphs).map((words) => element("code", "", isolated(words))));
  byId("stack").replaceChildren(...parts.map(({key, title, bytes}) => {
    const piece = Object.assign(element("div", key), {title: `${title}: ${rounded(bytes)}`});
    piece.style.flexGrow = 1000 * bytes / total.bytes;
    return piece;
  }));
  byId("parts").replaceChildren(...parts.map(({key, title, bytes}) =>
    element("li", "", element("i", `swatch ${key}`), `${title} `, amount(bytes, "b"))));
  if (budget !== null) {
    const spare = BigInt(budget) - BigInt(total.bytes);
    byId("budget").className = spare < 0 ? "over" : "";
    byId("budget").textContent =
      `${rounded(spare < 0 ? -spare : spare)} ${spare < 0 ? "over" : "under"} the budget of ${rounded(budget)}`;
  }
}

/** What tells the graph from the others: its name and dimensions, without those that all have. */
function distinction(graph, graphs) {
  const wordsOf = ({name, dims}) => [name, ...dims.map((dim) => dim.join("="))];
  return wordsOf(graph).filter((word) => !graphs.every((other) => wordsOf(other).includes(word))).join(" ");
}

function fillList(id, items, describe) {
  const rest = items.length > MOST_NOTES ? [element("li", "", `and ${grouped(items.length - MOST_NOTES)} more`)] : [];
  byId(id).replaceChildren(...items.slice(0, MOST_NOTES).map((item) => element("li", "", ...describe(item))), ...rest);
}

function showUncounted({total, graphs, workspaces}) {
  const undersized = graphs.flatMap((graph) => graph.undersized.map((reason) => [graph.label, reason]));
  byId("undersized").hidden = undersized.length === 0;
  fillList("undersized-list", undersized, ([label, reason]) => [isolated(label), ": ", isolated(reason)]);
  byId("uncounted").append("Driver memory, and workspace that kernels do not declare", ...total.reserve > 0
    ? [`, beyond the reserve of ${rounded(total.reserve)}.`]
    : [". ", element("code", "", "--reserve"), " adds room for them."]);
  fillList("runtime-notes", graphs.filter(({note}) => note), ({label, note}) => [isolated(label), ": ", note]);
  fillList("workspaces", workspaces, ({kernel, task, graph, bytes}) => {
    const which = distinction(graphs[graph], graphs);
    return [isolated(kernel), " may take ", amount(bytes, "b"),
            element("div", "note", "at ", isolated(task), ...which ? [" of ", isolated(which)] : [])];
  });
}
