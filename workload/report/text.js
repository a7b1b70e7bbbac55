// Numbers and names as people read them. A name only ever becomes a text node or is painted.
"use strict";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const LONGEST_NAME = 300;

/** Takes a number, or the text that stands for one past 53 bits. */
function grouped(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

function unitOf(bytes) {
  return Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
}

function rounded(bytes) {
  const unit = unitOf(Number(bytes));
  const scaled = Number(bytes) / 1024 ** unit;
  return `${scaled.toFixed(unit === 0 || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2)} ${UNITS[unit]}`;
}

function percent(part, whole) {
  const share = 100 * part / whole;
  return share > 0 && share < 0.05 ? "<\u00a00.1\u00a0%" : `${(share || 0).toFixed(1)}\u00a0%`;
}

/** Controls and direction marks would hide or rearrange the text around them, so they show as escapes. */
function visible(name) {
  const short = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name;
  return short.replace(/[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
                       (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function byId(id) {
  return document.getElementById(id);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** A name within a sentence. */
function isolated(name) {
  return element("bdi", "", visible(name));
}

/** Rounded, with the exact figure on hover. */
function amount(bytes, tag = "span") {
  return Object.assign(element(tag, "amount", rounded(bytes)), {title: `${grouped(bytes)} bytes`});
}
