// Groups the tensors outside the slot by module, with repeated layers as one group, such as layers.*.mlp.
"use strict";

const DEEPEST_PATH = 24;
const MOST_KEPT_APART = 4; // numbered siblings of different sizes, such as a ResNet's stages
const SHARE_TO_SPLIT = 1 / 3;

function segments(name) {
  return name.split(/[./]/).filter(Boolean).slice(0, DEEPEST_PATH);
}

function patternOf(segment) {
  return segment.replace(/\d+/g, "*");
}

/** "/layer1/layer1.0/conv1/Conv", as PyTorch names a node, lies in layer1.0.conv1. */
function scopeOf(task) {
  const scopes = task.split("/").filter(Boolean).slice(0, -1);
  return segments(scopes.filter((scope, at) => !scopes[at + 1]?.startsWith(`${scope}.`)).join("."));
}

/** Exporters call many tensors "onnx::MatMul_1880" or the like, and then the first reader says more than the name. */
function isSerial(name) {
  return /\d/.test(name) && !/[./]/.test(name);
}

function pathOf({name, part, module, task}) {
  if (module) {
    return segments(module);
  }
  const isNameless = (part === "weight" || part === "folded") && isSerial(name);
  const scope = name.startsWith("/") ? scopeOf(name) : isNameless && task?.startsWith("/") ? scopeOf(task) : [];
  return scope.length > 0 ? scope : segments(name.replace(/(?<=.)[./](weight|bias)$/, ""));
}

function sumOfBytes(items) {
  return items.reduce((sum, {bytes}) => sum + Number(bytes), 0);
}

function largestFirst(items) {
  return items.sort((a, b) => b.bytes - a.bytes);
}

function collect(items, keyOf) {
  const lists = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (lists.get(key) ?? lists.set(key, []).get(key)).push(item);
  }
  return [...lists];
}

/** The tensors whose paths start alike. `repeats` counts the siblings that the last segment stands for. */
class Module {
  constructor(tensors, path = [], repeats = 1) {
    Object.assign(this, {tensors, path, repeats, bytes: sumOfBytes(tensors)});
  }

  get name() {
    const {module, name} = this.tensors[0];
    const joined = this.path.join(/^[^./]+\/[^.]*$/.test(module ?? name) ? "/" : ".");
    return joined === "*" ? `${module ?? name}, …` : joined || name;
  }

  /** Those that lie in no submodule. */
  ownTensors() {
    return this.tensors.filter(({path}) => path.length === this.path.length);
  }

  submodules() {
    const depth = this.path.length;
    const siblings = collect(this.tensors.filter(({path}) => path.length > depth), ({path}) => path[depth]);
    // Numbered tensors with nothing below them, such as val_137, have no more in common than their size.
    const likeness = ([segment, tensors]) => {
      const isLeaf = tensors.every(({path, module}) => path.length === depth + 1 && !module);
      return `${isLeaf ? sumOfBytes(tensors) : ""} ${patternOf(segment)}`;
    };
    return collect(siblings, likeness).flatMap(([, alike]) => {
      const pattern = patternOf(alike[0][0]);
      const areRepeats = alike.length > 1 && (pattern === "*" || alike.length > MOST_KEPT_APART ||
                                              new Set(alike.map(([, tensors]) => sumOfBytes(tensors))).size === 1);
      return areRepeats
        ? [new Module(alike.flatMap(([, tensors]) => tensors), [...this.path, pattern], alike.length)]
        : alike.map(([segment, tensors]) => new Module(tensors, [...this.path, segment]));
    });
  }

  /** The deepest module that holds the same tensors. */
  narrowed() {
    const inside = this.submodules();
    return inside.length === 1 && inside[0].tensors.length === this.tensors.length ? inside[0].narrowed() : this;
  }

  /** Modules that hold each tensor once. A large one is split, down to the parts of a repeated layer. */
  split(whole = this.bytes) {
    const own = this.ownTensors();
    const inside = this.submodules().flatMap((module) => {
      const narrowed = module.narrowed();
      return this.repeats === 1 && module.bytes > whole * SHARE_TO_SPLIT ? narrowed.split(whole) : [narrowed];
    });
    return largestFirst(own.length > 0 ? [...inside, new Module(own, this.path, this.repeats)] : inside);
  }
}

/** A Module for each part of the total. With several models, a path starts with the name of the tensor's own. */
function modulesByPart({allocations, graphs}) {
  const severalModels = graphs.some(({name}) => name !== graphs[0].name);
  const tensors = allocations.map(([name, part, bytes, type, module, task, kernel, graph]) => {
    const isKnownByName = part === "input" || part === "output";
    const tensor = {name, part, bytes, type, module: isKnownByName ? null : module, task, kernel};
    const model = severalModels ? [graph === null ? "(shared)" : graphs[graph].name] : [];
    return {...tensor, path: [...model, ...pathOf(tensor)]};
  });
  return new Map(collect(tensors, ({part}) => part).map(([part, own]) => [part, new Module(own)]));
}
