// What a larger heap buys: the depth of the plan within each heap.
"use strict";

const DEPTH_MARGIN = {left: 58, right: 24, top: 22, bottom: 34};
const LOGARITHMIC_FROM = 8;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(byId("depth-chart").namespaceURI, tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

/** About `count` round values in [low, high]. Bytes have the base 2, and depths the base 10. */
function roundValues(low, high, base, count) {
  const exponent = (value) => Math.log(value) / Math.log(base);
  const between = (first, last) => Array.from({length: Math.max(last - first + 1, 0)}, (_, at) => first + at);
  if (high > low * LOGARITHMIC_FROM) {
    const powers = between(Math.floor(exponent(low)), Math.floor(exponent(high)));
    const factors = base === 10 && powers.length * 3 <= count * 2 ? [1, 2, 5] : [1];
    return powers.filter((power) => power % Math.ceil(powers.length / count) === 0)
      .flatMap((power) => factors.map((factor) => factor * base ** power)).filter((at) => low <= at && at <= high);
  }
  const least = Math.max((high - low) / count, 1);
  const step = (base === 2 ? [1, 2] : [1, 2, 5, 10]).map((factor) => factor * base ** Math.floor(exponent(least)))
    .find((size) => size >= least);
  return between(Math.ceil(low / step), Math.floor(high / step)).map((at) => at * step);
}

/** Maps the values, with a margin, to the pixels from `from` to `to`. */
function depthAxis(values, from, to, base, pixelsPerTick) {
  const [low, high] = [Math.max(Math.min(...values), 1), Math.max(...values)];
  const along = high > low * LOGARITHMIC_FROM ? Math.log : Number;
  const share = (value) => (along(value) - along(low)) / (along(high) - along(low)) || 0;
  return {place: (value) => from + (to - from) * (0.04 + 0.92 * share(Number(value))),
          ticks: roundValues(low, high, base, Math.max(Math.floor(Math.abs(to - from) / pixelsPerTick), 2))};
}

function hasChoice({curve, sizes}) {
  return curve !== null && (curve.length > 1 || Number(curve[0][0]) < Number(sizes.heap));
}

function drawDepths(graph, slot) {
  const chart = byId("depth-chart");
  if (!hasChoice(graph)) {
    return;
  }
  const [left, right] = [DEPTH_MARGIN.left, chart.clientWidth - DEPTH_MARGIN.right];
  const [top, bottom] = [DEPTH_MARGIN.top, chart.clientHeight - DEPTH_MARGIN.bottom];
  const plan = [graph.sizes.heap, graph.plannedDepth];
  const all = [...graph.curve, plan];
  const x = depthAxis(all.map(([heap]) => Number(heap)), left, right, 2, 90);
  const y = depthAxis(all.map(([, depth]) => depth), bottom, top, 10, 36);
  const label = (words, at, height, anchor, more) => shape("text", {x: at, y: height, "text-anchor": anchor, ...more}, words);
  const beside = (words, at, height, more) =>
    at < (left + right) / 2 ? label(words, at + 9, height, "start", more) : label(words, at - 9, height, "end", more);
  const upright = (at, kind) => shape("line", {x1: at, x2: at, y1: top, y2: bottom, class: kind});
  const dot = ([heap, depth], kind, radius) => shape("circle", {cx: x.place(heap), cy: y.place(depth), r: radius, class: kind},
    shape("title", {}, `${rounded(heap)}: depth ${grouped(depth)}`));
  const slotAt = x.place(slot.sizes.heap);
  const showsSlot = Number(slot.sizes.heap) > Number(graph.sizes.heap) && slotAt <= right;
  chart.replaceChildren(
    ...x.ticks.flatMap((at) => [upright(x.place(at), "grid"), label(rounded(at), x.place(at), bottom + 14, "middle")]),
    ...y.ticks.flatMap((at) => [shape("line", {x1: left, x2: right, y1: y.place(at), y2: y.place(at), class: "grid"}),
                                label(grouped(at), left - 8, y.place(at) + 4, "end")]),
    label("depth", left - 8, top - 10, "end"), label("heap", right, bottom + 30, "end"),
    ...showsSlot ? [upright(slotAt, "mark"), beside("the slot's heap", slotAt, top + 10)] : [],
    shape("polyline", {class: "curve", points: graph.curve.map(([heap, depth]) => `${x.place(heap)},${y.place(depth)}`)}),
    ...graph.curve.map((point) => dot(point, "point", 3.5)),
    dot(plan, "plan", 6.5), beside("this plan", x.place(plan[0]), y.place(plan[1]) - 8, {class: "plan-label"}));
}

function depthNote(graph) {
  if (graph.curve === null) {
    return "Left out, as it would take too long. Try --heap SIZE.";
  }
  const [heap, depth] = graph.curve.at(-1);
  return hasChoice(graph)
    ? `Depth is the longest chain of tasks. The graph's own is ${grouped(depth)}, and ${rounded(heap)} is enough for it.`
    : `More heap buys nothing: the smallest allows the graph's own depth of ${grouped(depth)}.`;
}

function showDepths(graph, slot) {
  byId("depth").hidden = !graph.hasTasks;
  byId("depth-body").hidden = !hasChoice(graph);
  byId("depth-note").textContent = depthNote(graph);
  fillTable("depth-points", 0, ["heap", "--heap", "depth, at most"], (graph.curve ?? []).map(([heap, depth]) =>
    element("tr", "", cell(rounded(heap)), cell(grouped(heap)), cell(grouped(depth)))));
  drawDepths(graph, slot);
}
