// Turns rows into pixels without a canvas call for each. Knowing every pixel's row also makes hovering free.
"use strict";

const NO_ROW = -1;
const SMALLEST_OUTLINED = 4;

class Raster {
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.owners = new Int32Array(width * height);
    this.image = new ImageData(width, height);
    this.boxes = [];
  }

  rowAt(x, y) {
    const inside = x >= 0 && x < this.width && y >= 0 && y < this.height;
    return inside ? this.owners[Math.floor(y) * this.width + Math.floor(x)] : NO_ROW;
  }

  /** Gives every row in view at least one pixel; those of `marked` win where several share one. */
  place(heap, view, marked) {
    this.owners.fill(NO_ROW);
    this.boxes = this.placeRows(heap, view, heap.bySize, () => true);
    const isMarked = new Set(marked);
    this.placeRows(heap, view, marked, (owner) => isMarked.has(owner));
  }

  /** Answers the rows that are large enough for an outline. */
  placeRows(heap, view, rows, mayHide) {
    const boxes = [];
    const {width, height, owners} = this;
    const scaleX = width / view.time.span;
    const scaleY = height / view.offset.span;
    const taken = (x, y) => owners[y * width + x] !== NO_ROW && mayHide(owners[y * width + x]);
    for (const row of rows) {
      const left = (heap.lower[row] - view.time.start) * scaleX;
      const right = (heap.upper[row] - view.time.start) * scaleX;
      const bottom = height - (heap.offset[row] - view.offset.start) * scaleY;
      const top = bottom - heap.bytes[row] * scaleY;
      if (right <= 0 || left >= width || bottom <= 0 || top >= height || right <= left || heap.bytes[row] === 0) {
        continue;
      }
      const x0 = clamp(Math.round(left), 0, width - 1);
      const x1 = clamp(Math.round(right), x0 + 1, width);
      const y0 = clamp(Math.round(top), 0, height - 1);
      const y1 = clamp(Math.round(bottom), y0 + 1, height);
      // Thousands of slivers may fall on one line of pixels, and drawing it once is enough.
      const sliver = right - left < 1 || bottom - top < 1;
      if (sliver && taken(x0, y0) && taken(x1 - 1, y1 - 1) && taken((x0 + x1) >> 1, (y0 + y1) >> 1)) {
        continue;
      }
      for (let start = y0 * width; start < y1 * width; start += width) {
        for (let at = start + x0; at < start + x1; at++) {
          owners[at] = row;
        }
      }
      if (x1 - x0 >= SMALLEST_OUTLINED && y1 - y0 >= SMALLEST_OUTLINED) {
        boxes.push({row, x0, x1, y0, y1});
      }
    }
    return boxes;
  }

  /** Colours are pixels as packColour makes them, one for each row. */
  paint(colours, background) {
    const {width, owners} = this;
    const pixels = new Uint32Array(this.image.data.buffer);
    for (let at = 0; at < owners.length; at++) {
      pixels[at] = owners[at] === NO_ROW ? background : colours[owners[at]];
    }
    for (const {x0, x1, y0, y1} of this.boxes) {
      pixels.fill(background, y0 * width + x0, y0 * width + x1);
      for (let y = y0; y < y1; y++) {
        pixels[y * width + x1 - 1] = background;
      }
    }
  }
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** The pixel that lies `share` of the way between two #rrggbb colours. */
function packColour(from, to = from, share = 0) {
  const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => channel(from, at) * (1 - share) + channel(to, at) * share);
  return new Uint32Array(new Uint8ClampedArray([...mixed, 255]).buffer)[0];
}
