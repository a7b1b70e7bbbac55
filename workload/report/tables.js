// The figures and tables around the chart.
"use strict";

const REGIONS = ["heap", "image", "definition", "scheduler", "registry"];
const OUTSIDE = {weights: "weights", folded: "folded", state: "state", inputs: "inputs", outputs: "outputs",
                 sealed: "sealed (host)"};

function nameCell(name, className = "name") {
  return Object.assign(element("td", className, visible(name)), {title: visible(name)});
}

function cell(...children) {
  return element("td", "", ...children);
}

function bar(share, colour) {
  const filled = element("div", colour);
  filled.style.width = `${100 * (share || 0)}%`;
  return element("div", "bar", filled);
}

/** The first `nameCount` columns hold names. */
function fillTable(id, nameCount, headings, rows) {
  const head = element("tr", "", ...headings.map((words, at) => element("th", at < nameCount ? "name" : "", words)));
  const body = element("tbody", "");
  rows.forEach((row) => body.append(row));
  byId(id).replaceChildren(element("thead", "", head), body);
}

function activeRow(cells, activate, className = "") {
  return Object.assign(element("tr", className, ...cells),
                       {tabIndex: 0, onclick: activate, onkeydown: (event) => event.key === "Enter" && activate()});
}

function showFigures(graph) {
  const {heap, noReuse} = graph.sizes;
  const figures = [
    ["Heap", rounded(heap), graph.gap],
    ["Without reuse", rounded(noReuse), heap > 0 ? `${(noReuse / heap).toFixed(1)} times the heap` : ""],
    ["Tasks", grouped(graph.tasks.length), `depth ${grouped(graph.depth)}, planned ${grouped(graph.plannedDepth)}`],
    ["Tensors in the heap", grouped(graph.rows.length + graph.sharers.length),
     `${grouped(graph.sharers.length)} as views or in place`],
  ];
  byId("figures").replaceChildren(...figures.map(([title, figure, note]) =>
    element("div", "", element("dt", "", title), element("dd", "figure", figure), element("dd", "note", note))));
}

/** `text` is the search that found the rows, or "". Each bar is the row's share of `whole`. */
function showTensors(heap, rows, text, whole, choose) {
  const colour = text === "" ? "alive" : "found";
  const headings = ["tensor", heap.graph.hasTasks ? "made by" : "", "type", "size", "", "bytes", "offset", "tasks"];
  fillTable("list", 3, headings, Array.from(rows, (row) => {
    const {lower, upper, offset, bytes, type} = heap.describe(row);
    const name = heap.nameFor(row, text);
    const tasks = lower < upper ? `${grouped(lower)} – ${grouped(upper - 1)}` : "none";
    return activeRow([nameCell(name), nameCell(heap.maker(row)), nameCell(type), cell(rounded(bytes)),
                      cell(bar(bytes / whole, colour)), cell(grouped(bytes)), cell(grouped(offset)), cell(tasks)],
                     () => choose(row));
  }));
}

function showSlot({slot, graphs}, current, choose) {
  const graphRows = (cells) => graphs.map((graph, index) =>
    activeRow([nameCell(graph.label), ...cells(graph.sizes)], () => choose(index), index === current ? "current" : ""));
  const region = (need, room) =>
    need === undefined ? cell() : cell(grouped(need), bar(need / room, need === room ? "alive" : "tensor"));
  const offset = (name) => cell(name in slot.offsets && slot.sizes[name] > 0 ? grouped(slot.offsets[name]) : "");
  fillTable("regions", 1, ["bytes", ...REGIONS], [
    ...graphRows((sizes) => REGIONS.map((name) => region(sizes[name], slot.sizes[name]))),
    element("tr", "total", nameCell("slot"), ...REGIONS.map((name) => cell(grouped(slot.sizes[name])))),
    element("tr", "note", nameCell("offset in the arena"), ...REGIONS.map(offset)),
  ]);
  fillTable("outside", 1, ["", ...Object.values(OUTSIDE)],
            graphRows((sizes) => Object.keys(OUTSIDE).map((key) => cell(rounded(sizes[key])))));
  byId("slot-note").textContent = `A heap of ${rounded(slot.sizes.heap)} and an arena of ${rounded(slot.arena)}, ` +
    `aligned to ${slot.alignment}. Each region takes the largest need, shown in orange.`;
}
