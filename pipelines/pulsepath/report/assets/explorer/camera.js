"use strict";

// Which part of the drawing is in view. Points on the page are {x, y} in the window's pixels.
class Camera {
  constructor(frame, drawing) {
    Object.assign(this, { frame, drawing, x: 0, y: 0, scale: 1, fitted: 1 });
  }

  fit(points) {
    const MARGIN = 48;
    const { width, height } = this.frame.getBoundingClientRect();
    if (!width || !points.length) return;
    const span = (axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis])));
    const [[left, right], [top, bottom]] = [span("x"), span("y")];
    this.fitted = Math.min(1.4, width / (right - left + 2 * MARGIN), height / (bottom - top + 2 * MARGIN));
    this.scale = this.fitted;
    this.x = (width - this.scale * (left + right)) / 2;
    this.y = (height - this.scale * (top + bottom + 12)) / 2;
    this.pan(0, 0);
  }

  pan(x, y) {
    this.x += x;
    this.y += y;
    this.drawing.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  zoom(factor, about) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    const [x, y] = about ? [about.x - left, about.y - top] : [width / 2, height / 2];
    const change = Math.min(4, Math.max(this.fitted / 2, this.scale * factor)) / this.scale;
    this.scale *= change;
    this.pan((x - this.x) * (1 - change), (y - this.y) * (1 - change));
  }

  // Pans as little as brings a point of the drawing into view.
  reveal({ x, y }) {
    const { width, height } = this.frame.getBoundingClientRect();
    const shortfall = (place, size) => Math.min(size - 24, Math.max(24, place)) - place;
    this.pan(shortfall(this.x + x * this.scale, width), shortfall(this.y + y * this.scale, height));
  }
}
