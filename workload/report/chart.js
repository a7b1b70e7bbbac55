// The picture of a heap: offset upwards, and position in the plan's order to the right.
"use strict";

const MARGIN = {left: 74, right: 10, top: 20, bottom: 36};
const SHADES = 12;

/** The part of [0, whole) that is in view. */
class Extent {
  constructor(whole, shortest) {
    this.whole = whole;
    this.shortest = Math.min(shortest, whole);
    this.show(0, whole);
  }

  show(start, span) {
    this.span = clamp(span, this.shortest, this.whole);
    this.start = clamp(start, 0, this.whole - this.span);
  }

  /** Keeps the point that lies `share` of the way along where it is. */
  zoom(factor, share) {
    const span = clamp(this.span / factor, this.shortest, this.whole);
    this.show(this.start + (this.span - span) * share, span);
  }

  move(share) {
    this.show(this.start + this.span * share, this.span);
  }

  ticks(step) {
    const first = Math.ceil(this.start / step);
    const length = Math.floor((this.start + this.span) / step) - first + 1;
    return Array.from({length}, (_, index) => (first + index) * step);
  }
}

class Chart {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
  }

  show(heap) {
    this.heap = heap;
    this.hovered = NO_ROW;
    const top = Math.max(heap.size, heap.bound, 1) * 1.02;
    this.view = {time: new Extent(heap.steps, 4), offset: new Extent(top, Math.max(16, top / 2 ** 44))};
  }

  /** `found` is null without a search. */
  mark(step, alive, found) {
    Object.assign(this, {step, alive, found});
    this.restyle();
  }

  restyle() {
    const {heap} = this;
    const style = getComputedStyle(this.canvas);
    const colour = this.colour = (name) => style.getPropertyValue(`--${name}`).trim();
    const shades = Array.from({length: SHADES + 1}, (_, halvings) =>
      this.found ? packColour(colour("dimmed"))
                 : packColour(colour("tensor"), colour("tensor-small"), Math.sqrt(halvings / SHADES)));
    const largest = heap.bytes[heap.bySize[0]];
    this.colours = new Uint32Array(heap.rows.length).map((_, row) =>
      shades[Math.min(Math.round(Math.log2(largest / heap.bytes[row])), SHADES)]);
    const marked = packColour(colour(this.found ? "found" : "alive"));
    for (const row of this.found ?? this.alive) {
      this.colours[row] = marked;
    }
    this.redraw();
  }

  /** Draws at the next frame, however often it is called. Without `moved`, the rows' pixels are kept. */
  redraw(moved = true) {
    this.moved ||= moved;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  zoom(timeFactor, offsetFactor, point = {across: 0.5, up: 0.5}) {
    this.view.time.zoom(timeFactor, point.across);
    this.view.offset.zoom(offsetFactor, point.up);
    this.redraw();
  }

  move(across, up) {
    this.view.time.move(across);
    this.view.offset.move(up);
    this.redraw();
  }

  /** Fills about a fifth of each axis with the row. */
  zoomTo(row) {
    const {heap, view} = this;
    const length = Math.max(heap.upper[row] - heap.lower[row], 4);
    view.time.show(heap.lower[row] - 2 * length, 5 * length);
    view.offset.show(heap.offset[row] - 2 * heap.bytes[row], 5 * heap.bytes[row]);
    this.hovered = row;
    this.redraw();
  }

  /** What lies under the pointer. `across` and `up` are shares of the plot. */
  locate(event) {
    const across = (event.offsetX - MARGIN.left) / this.width;
    const up = 1 - (event.offsetY - MARGIN.top) / this.height;
    const {raster, view} = this;
    return {across, up, inside: across >= 0 && across < 1 && up > 0 && up <= 1,
            step: Math.floor(view.time.start + across * view.time.span),
            row: raster?.rowAt(across * raster.width, (1 - up) * raster.height) ?? NO_ROW};
  }

  x(step) {
    return (step - this.view.time.start) / this.view.time.span * this.width;
  }

  y(offset) {
    return (1 - (offset - this.view.offset.start) / this.view.offset.span) * this.height;
  }

  draw() {
    const {canvas, context} = this;
    const scale = this.scale = window.devicePixelRatio;
    this.width = Math.max(canvas.clientWidth - MARGIN.left - MARGIN.right, 8);
    this.height = Math.max(canvas.clientHeight - MARGIN.top - MARGIN.bottom, 8);
    canvas.width = Math.round(canvas.clientWidth * scale);
    canvas.height = Math.round(canvas.clientHeight * scale);
    context.putImageData(this.rowsImage(), Math.round(MARGIN.left * scale), Math.round(MARGIN.top * scale));
    context.scale(scale, scale);
    context.translate(MARGIN.left, MARGIN.top);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    this.drawAxes();
    context.beginPath();
    context.rect(0, -MARGIN.top, this.width, this.height + MARGIN.top);
    context.clip();
    this.drawNames();
    this.drawMarks();
    this.drawLiveBytes();
  }

  rowsImage() {
    const [width, height] = [this.width, this.height].map((length) => Math.round(length * this.scale));
    if (this.raster?.width !== width || this.raster.height !== height) {
      this.raster = new Raster(width, height);
      this.moved = true;
    }
    if (this.moved) {
      this.raster.place(this.heap, this.view, this.found ?? this.alive);
      this.raster.paint(this.colours, packColour(this.colour("card")));
      this.moved = false;
    }
    return this.raster.image;
  }

  text(words, x, y, align, colour = "faint") {
    Object.assign(this.context, {textAlign: align, fillStyle: this.colour(colour)});
    this.context.fillText(words, x, y);
  }

  line(points, colour, dashes = [], lineWidth = 1) {
    const {context} = this;
    Object.assign(context, {strokeStyle: this.colour(colour), lineWidth});
    context.setLineDash(dashes);
    context.beginPath();
    points.forEach(([x, y]) => context.lineTo(x, y));
    context.stroke();
  }

  drawAxes() {
    const {time, offset} = this.view;
    const offsetStep = 2 ** Math.max(Math.ceil(Math.log2(offset.span * 36 / this.height)), 0);
    const unit = unitOf(offset.start + offset.span);
    const decimals = clamp(Math.ceil(Math.log10(1024 ** unit / offsetStep)) + 1, 0, 6);
    for (const tick of offset.ticks(offsetStep)) {
      this.text(`${Number((tick / 1024 ** unit).toFixed(decimals))} ${UNITS[unit]}`, -8, this.y(tick), "right");
      this.line([[-4, this.y(tick)], [0, this.y(tick)]], "faint");
    }
    const least = Math.max(time.span * 70 / this.width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    for (const tick of time.ticks([1, 2, 5, 10].find((factor) => factor * power >= least) * power)) {
      const x = this.x(tick + 0.5);
      if (x + this.context.measureText(grouped(tick)).width / 2 <= this.width + MARGIN.right) {
        this.text(grouped(tick), x, this.height + 13, "center");
        this.line([[x, this.height], [x, this.height + 4]], "faint");
      }
    }
    this.text("task, in the plan's order", this.width / 2, this.height + 28, "center");
    this.line([[-0.5, 0], [-0.5, this.height + 0.5], [this.width, this.height + 0.5]], "line");
  }

  drawNames() {
    const {context, scale} = this;
    for (const {row, x0, x1, y0, y1} of this.raster.boxes) {
      const room = (x1 - x0) / scale - 8;
      const dimmed = this.found && this.colours[row] !== this.colours[this.found[0]];
      if (room < 40 || (y1 - y0) / scale < 14 || dimmed) {
        continue;
      }
      // The end of a long name says most.
      let name = visible(this.heap.rows[row][0]);
      for (let width; (width = context.measureText(name).width) > room && name.length > 2;) {
        name = `…${name.slice(-clamp(Math.floor(name.length * room / width) - 1, 1, name.length - 2))}`;
      }
      this.text(name, (x0 + x1) / 2 / scale, (y0 + y1) / 2 / scale, "center", "label");
    }
  }

  /** The most that is live within each column of pixels. */
  drawLiveBytes() {
    const {heap, context} = this;
    const {start, span} = this.view.time;
    const end = Math.min(Math.ceil(start + span), heap.steps);
    const stride = Math.ceil(span / this.width);
    const points = [];
    for (let step = Math.floor(start); step < end; step += stride) {
      const most = heap.live.subarray(step, Math.min(step + stride, end)).reduce((a, b) => Math.max(a, b));
      const y = clamp(this.y(most), -MARGIN.top - 1, this.height + 1);
      points.push([this.x(step), y], [this.x(step + stride), y]);
    }
    context.globalAlpha = stride > 1 || this.width / span < 3 ? 0.3 : 0.6;
    this.line(points, "ink");
  }

  drawMarks() {
    const {heap, hovered} = this;
    const x = this.x(this.step + 0.5);
    const y = this.y(heap.bound);
    const cursorIsLeft = x < this.width / 2;
    if (y >= 0 && y <= this.height) {
      this.line([[0, y], [this.width, y]], "bound", [6, 4], 1.5);
      this.text(`lower bound ${rounded(heap.bound)}`, cursorIsLeft ? this.width : 4, -10,
                cursorIsLeft ? "right" : "left", "bound");
    }
    this.line([[x, -MARGIN.top + 4], [x, this.height]], "ink", [2, 3]);
    this.text(this.step === heap.peak ? "peak" : `task ${grouped(this.step)}`, x + (cursorIsLeft ? 5 : -5), -10,
              cursorIsLeft ? "left" : "right", "ink");
    if (hovered !== NO_ROW) {
      const [left, right] = [heap.lower, heap.upper].map((steps) => clamp(this.x(steps[hovered]), -2, this.width + 2));
      const [low, high] = [0, heap.bytes[hovered]].map((bytes) =>
        clamp(this.y(heap.offset[hovered] + bytes), 0, this.height));
      this.line([[left, low], [left, high], [right, high], [right, low], [left, low]], "ink", [], 2);
    }
  }
}
