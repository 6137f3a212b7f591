"use strict";

// The address is the only record of the view, as in #overview?who=segment:India&from=2026-01-01. Controls write to
// it and are then set from it, like the cards, so the two cannot disagree after Back or a reload.
const address = {
  get section() {
    return location.hash.slice(1).split("?")[0];
  },

  get options() {
    return new URLSearchParams(location.hash.split("?").slice(1).join("?"));
  },

  // An empty value takes its option out.
  with(changes, section = this.section) {
    const options = this.options;
    for (const [name, value] of Object.entries(changes)) {
      if (value) options.set(name, value);
      else options.delete(name);
    }
    return `#${section}${options.size ? `?${options}` : ""}`;
  },

  // `passing` is for changes too small to be a step of Back.
  go(changes, { passing = false } = {}) {
    const hash = this.with(changes);
    if (hash !== (location.hash || "#")) history[passing ? "replaceState" : "pushState"](null, "", hash);
    dispatchEvent(new Event("hashchange"));
  },
};
