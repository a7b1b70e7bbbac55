// What would shrink the total. The figures come from the library, which planned again for each.
"use strict";

const SAVING_THAT_MATTERS = 0.01;
const REMEDIES = {
  weight: "Weights shrink with a narrower type, as by quantising.",
  folded: "Folded constants shrink with the weights and shapes that they come from.",
  state: "State, such as a KV cache, shrinks with a shorter context or a smaller batch.",
  input: "Inputs shrink with smaller dimensions.",
  output: "Outputs shrink with smaller dimensions, or if the model returns less.",
};

/** The large parts that no planning option changes, if together they are most of the total. */
function dominantParts(total) {
  const parts = partsOf(total).filter(({key, bytes}) => key in REMEDIES && bytes >= total.bytes / 10);
  return sumOfBytes(parts) > total.bytes / 2 ? parts : [];
}

/** A headline, and the reason for it. */
function verdictOn(data, heap) {
  const {total, advice} = data;
  const least = total.bytes * SAVING_THAT_MATTERS;
  const best = advice.find(({outcome, isOption}) => outcome === "smaller" && isOption);
  if (best && (best.saved >= least || makesItFit(best, data))) {
    return [`Planning options can save ${percent(best.saved, total.bytes)}.`, ""];
  }
  const isOpen = heap.size >= least && advice.some(({outcome}) => outcome === "not tried");
  const headline = `No planning option ${isOpen ? "that was tried " : ""}matters here.`;
  const dominant = dominantParts(total);
  if (dominant.length === 0) {
    return [headline, heap.size > 0 ? `The heap is ${heap.graph.gap}.` : ""];
  }
  const titles = new Intl.ListFormat("en-GB").format(dominant.map(({title}) => title));
  return [headline, `${percent(sumOfBytes(dominant), total.bytes)} of the total is ${titles}. ` +
                    `Planning changes only the slot, which is ${percent(total.slot, total.bytes)}.`];
}

function makesItFit({total}, data) {
  const {budget} = data;
  return budget !== null && BigInt(total) <= BigInt(budget) && BigInt(data.total.bytes) > BigInt(budget);
}

function suggestionItem(suggestion, data) {
  const {outcome, text, isOption, note, total, saved} = suggestion;
  const change = element(isOption ? "code" : "span", "change", isolated(text));
  if (outcome !== "smaller") {
    return element("li", "", change, ` ${outcome}: `, isolated(note));
  }
  return element("li", "suggestion", change, amount(total, "b"),
                 element("span", "note", note, makesItFit(suggestion, data) ? " Fits the budget." : ""),
                 element("span", "saved", `−${rounded(saved)}, ${percent(saved, data.total.bytes)}`));
}

/** `heap` is the one that sets the slot's. */
function showAdvice(data, heap) {
  const matters = (one) =>
    one.outcome === "smaller" && (one.saved >= data.total.bytes * SAVING_THAT_MATTERS || makesItFit(one, data));
  const items = (wanted) =>
    data.advice.filter((one) => matters(one) === wanted).map((one) => suggestionItem(one, data));
  const [headline, reason] = verdictOn(data, heap);
  const others = items(false);
  byId("verdict").append(element("b", "", headline), ` ${reason}`);
  byId("suggestions").append(...items(true));
  byId("remedies").append(...dominantParts(data.total).map(({key}) => element("li", "", REMEDIES[key])));
  byId("other-options").hidden = others.length === 0;
  byId("other-options").append(element("summary", "", counted(others.length, "other option")),
                               element("ul", "", ...others));
}
