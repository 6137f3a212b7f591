"use strict";

// Turns the mouse and fingers into taps, drags and pinches. Nothing of a gesture outlives the pointers that made it.
function watchGestures(frame, { tap, drag, zoom }) {
  const TAP_PIXELS = 5;
  const pointers = new Map();
  let gesture;

  const at = ({ clientX, clientY }) => ({ x: clientX, y: clientY });
  const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

  frame.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    frame.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, at(event));
    gesture = pointers.size === 1 ? { target: event.target, hasMoved: false } : { target: frame, hasMoved: true };
  });

  frame.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), at(event)];
    if (!before || (!gesture.hasMoved && apart(before, now) < TAP_PIXELS)) return;
    gesture.hasMoved = true;
    pointers.set(event.pointerId, now);
    const other = [...pointers.values()].find((pointer) => pointer !== now);
    if (other) zoom(apart(now, other) / (apart(before, other) || 1), other);
    drag(gesture.target, (now.x - before.x) / pointers.size, (now.y - before.y) / pointers.size);
  });

  frame.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && !gesture.hasMoved) tap(gesture.target);
  });
  frame.addEventListener("lostpointercapture", (event) => event.target === frame && pointers.delete(event.pointerId));
  frame.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  // A plain wheel goes on scrolling the page. A pinch on a trackpad arrives as a wheel with Ctrl.
  const wheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 200), at(event));
  };
  frame.addEventListener("wheel", wheel, { passive: false });
}
