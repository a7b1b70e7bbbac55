// The pointer and the keyboard on the chart.
"use strict";

const LONGEST_CLICK = 4; // pixels moved
const MOST_SHARERS = 4;

function tensorLines(heap, row) {
  const {name, lower, upper, offset, bytes, type, module, sharers} = heap.describe(row);
  const rest = sharers.length > MOST_SHARERS ? ` and ${grouped(sharers.length - MOST_SHARERS)} more` : "";
  return [visible(name), visible(type), module ? `in ${visible(module)}` : "",
          `${grouped(bytes)} bytes (${rounded(bytes)}) at offset ${grouped(offset)}`,
          `from task ${grouped(lower)}: ${heap.taskName(lower)}`,
          `to task ${grouped(upper - 1)}: ${heap.taskName(upper - 1)}`,
          sharers.length > 0 ? `shared by ${sharers.slice(0, MOST_SHARERS).map(visible).join(", ")}${rest}` : ""];
}

function taskLines(heap, step) {
  return [`task ${grouped(step)}: ${heap.taskName(step)}`, `${rounded(heap.live[step])} live`];
}

function hover(chart, event) {
  const {heap} = chart;
  const point = event ? chart.locate(event) : {inside: false, row: NO_ROW};
  const tip = byId("tip");
  if (chart.hovered !== point.row) {
    chart.hovered = point.row;
    chart.redraw(false);
  }
  tip.hidden = !point.inside;
  if (tip.hidden) {
    return;
  }
  const lines = point.row !== NO_ROW ? tensorLines(heap, point.row) : taskLines(heap, point.step);
  tip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", "", line)));
  tip.style.left = "0"; // so that it is measured at its full width
  const beside = (at, size, room) => `${Math.max(at + 14 + size < room ? at + 14 : at - 14 - size, 0)}px`;
  tip.style.top = beside(event.clientY, tip.offsetHeight, window.innerHeight);
  tip.style.left = beside(event.clientX, tip.offsetWidth, document.documentElement.clientWidth);
}

function followPointer(chart, chooseStep) {
  const {canvas} = chart;
  let drag = null;
  canvas.onpointerdown = (event) => {
    drag = event.button === 0 ? {x: event.clientX, y: event.clientY, moved: false} : null;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (drag && (drag.moved || Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > LONGEST_CLICK)) {
      chart.move((drag.x - event.clientX) / chart.width, (event.clientY - drag.y) / chart.height);
      drag = {x: event.clientX, y: event.clientY, moved: true};
    }
    hover(chart, drag ? null : event);
  };
  canvas.onpointerup = (event) => {
    const point = chart.locate(event);
    if (drag && !drag.moved && point.inside) {
      chooseStep(point.step);
      hover(chart, event);
    }
    drag = null;
  };
  canvas.onpointercancel = () => { drag = null; };
  canvas.onpointerleave = () => hover(chart, null);
  canvas.addEventListener("wheel", (event) => {
    // With Shift, some systems turn the wheel sideways.
    const turn = (event.shiftKey ? event.deltaY || event.deltaX : event.deltaY) * (event.deltaMode === 0 ? 1 : 30);
    const {time} = chart.view;
    if (turn > 0 && time.span === time.whole && !event.shiftKey && !event.ctrlKey) {
      return; // there is nothing to zoom out of, so the page scrolls on
    }
    event.preventDefault();
    const factor = 2 ** clamp(-turn / 240, -1, 1);
    chart.zoom(event.shiftKey ? 1 : factor, event.shiftKey || event.ctrlKey ? factor : 1, chart.locate(event));
    chart.move(event.shiftKey ? 0 : event.deltaX / chart.width, 0);
    hover(chart, null);
  }, {passive: false});
}

function followKeys(chart, reset) {
  const actions = {
    "+": () => chart.zoom(2, 1),
    "=": () => chart.zoom(2, 1),
    "-": () => chart.zoom(0.5, 0.5),
    "0": reset,
    "ArrowLeft": () => chart.move(-0.2, 0),
    "ArrowRight": () => chart.move(0.2, 0),
    "ArrowUp": () => chart.move(0, 0.2),
    "ArrowDown": () => chart.move(0, -0.2),
  };
  chart.canvas.onkeydown = (event) => {
    if (event.key in actions && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      actions[event.key]();
    }
  };
  byId("zoom-in").onclick = actions["+"];
  byId("zoom-out").onclick = actions["-"];
  byId("reset").onclick = chart.canvas.ondblclick = reset;
}
