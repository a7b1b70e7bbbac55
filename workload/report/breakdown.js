// Where the memory goes: a table of the total's parts, whose rows open into modules and then into tensors.
// An entry is {name, detail, bytes}. One that opens has inside(), which gives its entries from the largest down.
"use strict";

const SHARE_WORTH_A_ROW = 0.01;
const SHARE_TO_OPEN_HEAP = 0.2;
const FIRST_ENTRIES = 6;
const MORE_ENTRIES = 50;

/** Says what the tensors have in common: their type, and the kernel that first uses them if the rest says little. */
function describeTensors(tensors) {
  const [{name, type, kernel}] = tensors;
  const haveOneType = type !== "" && tensors.every((tensor) => tensor.type === type);
  const haveOneKernel = kernel && tensors.every((tensor) => tensor.kernel === kernel);
  const several = haveOneType ? `${grouped(tensors.length)} × ${type}` : counted(tensors.length, "tensor");
  const what = tensors.length > 1 ? several : type;
  return haveOneKernel && (!haveOneType || isSerial(name)) ? `${what} for ${kernel}`.trim() : what;
}

function tensorEntry(tensor) {
  return {name: tensor.name, detail: describeTensors([tensor]), bytes: tensor.bytes};
}

function moduleEntry(module) {
  const {name, tensors, bytes} = module;
  if (tensors.length === 1 && (tensors[0].name.startsWith(name) || name.endsWith(tensors[0].name))) {
    return {...tensorEntry(tensors[0]), name};
  }
  const inside = () => largestFirst([...module.submodules().map((one) => moduleEntry(one.narrowed())),
                                     ...module.ownTensors().map(tensorEntry)]);
  return {name, detail: describeTensors(tensors), bytes, inside};
}

function slotEntries({slot, total}, heap) {
  const atPeak = Array.from(heap.aliveAt(heap.peak), (row) => {
    const {name, type, bytes} = heap.describe(row);
    const maker = heap.maker(row);
    return {name, bytes, detail: name.startsWith(maker) ? type : `from ${maker}`};
  });
  const spare = slot.sizes.heap - sumOfBytes(atPeak);
  const gaps = spare > 0 ? [{name: "(gaps)", detail: "padding, and room for other tasks", bytes: spare}] : [];
  return largestFirst([
    {name: "heap", detail: `${counted(atPeak.length, "tensor")} alive at the peak`, bytes: slot.sizes.heap,
     inside: () => largestFirst([...atPeak, ...gaps]), open: slot.sizes.heap >= total.bytes * SHARE_TO_OPEN_HEAP},
    {name: "arena", detail: "task descriptors and scheduler", bytes: slot.total - slot.sizes.heap},
  ].filter(({bytes}) => bytes > 0));
}

class Breakdown {
  /** `heap` is the one that sets the slot's. */
  constructor(data, heap) {
    this.whole = Number(data.total.bytes);
    const modules = modulesByPart(data);
    const rows = partsOf(data.total).flatMap(({key, title, bytes}) => {
      const inside = key === "slot" ? () => slotEntries(data, heap)
                                    : modules.has(key) && (() => modules.get(key).split().map(moduleEntry));
      return this.rowsOf({name: title, detail: `${grouped(bytes)} bytes`, bytes, inside, open: this.matters(bytes)},
                         key, 0);
    });
    byId("breakdown").replaceChildren(element("tbody", "", ...rows));
  }

  matters(bytes) {
    return bytes >= this.whole * SHARE_WORTH_A_ROW;
  }

  row({name, detail, bytes}, part, depth, activate) {
    const cells = [nameCell(name), nameCell(detail, "detail"), cell(amount(bytes)),
                   element("td", "gauge", bar(bytes / this.whole, part)),
                   element("td", "share", percent(bytes, this.whole))];
    const row = activate ? activeRow(cells, activate) : element("tr", "", ...cells);
    row.dataset.depth = depth;
    row.style.setProperty("--depth", depth);
    return row;
  }

  /** The entry's row, and those inside it if it starts open. */
  rowsOf(entry, part, depth) {
    if (!entry.inside) {
      return [this.row(entry, part, depth)];
    }
    const row = this.row(entry, part, depth, () => {
      const opens = row.ariaExpanded === "false";
      row.ariaExpanded = opens;
      while (row.nextSibling?.dataset.depth > depth) {
        row.nextSibling.remove();
      }
      row.after(...opens ? this.list(entry.inside(), FIRST_ENTRIES, part, depth + 1) : []);
    });
    row.ariaExpanded = Boolean(entry.open);
    const inside = entry.open ? entry.inside() : [];
    const count = clamp(inside.filter(({bytes}) => this.matters(bytes)).length, 1, FIRST_ENTRIES);
    return [row, ...this.list(inside, count, part, depth + 1)];
  }

  /** The first entries, and one row for the rest, so that the rows always add up. */
  list(entries, count, part, depth) {
    const rest = entries.length > count + 1 ? entries.slice(count) : [];
    const rows = entries.slice(0, entries.length - rest.length).flatMap((entry) => this.rowsOf(entry, part, depth));
    if (rest.length > 0) {
      const more = this.row({name: `${grouped(rest.length)} more`, detail: "", bytes: sumOfBytes(rest)}, part, depth,
                            () => more.replaceWith(...this.list(rest, MORE_ENTRIES, part, depth)));
      more.classList.add("more");
      rows.push(more);
    }
    return rows;
  }
}
