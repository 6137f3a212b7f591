"use strict";

// What came of each call, kept for as long as the tab is open and saved as a file for a `contacts` source.
const outcomes = (() => {
  const STATUSES = { "": "Not tried", contacted: "Contacted", not_reached: "Not reached" };
  const CHANNELS = { "": "Channel", phone: "Phone", sms: "Text message", email: "Email", push: "Push", other: "Other" };
  const storageKey = `outcomes ${location.pathname} ${document.title}`;
  const entries = new Map(JSON.parse(sessionStorage.getItem(storageKey)));
  const progress = html("span", { role: "status" });

  const filledIn = () => [...entries].filter(([, { status }]) => status);
  const unsaved = () => filledIn().filter(([, { isSaved }]) => !isSaved);

  function remember() {
    sessionStorage.setItem(storageKey, JSON.stringify([...entries]));
    progress.textContent = `${counted(filledIn().length, "outcome")} filled in, ${count(unsaved().length)} not saved.`;
  }

  function fields(userId) {
    const menu = (choices) => html("select", {}, ...Object.entries(choices).map(([value, label]) => new Option(label, value)));
    const inputs = { status: menu(STATUSES), channel: menu(CHANNELS), note: html("input", { type: "text", placeholder: "Note" }) };
    for (const [name, input] of Object.entries(inputs)) {
      input.ariaLabel = `${name === "status" ? "outcome" : name} for ${userId}`;
      input.value = entries.get(userId)?.[name] ?? "";
      input.oninput = () => {
        const entry = { ...entries.get(userId), [name]: input.value, isSaved: false };
        // The first time stays, so that a file saved twice holds the same contact and not a second one.
        if (entry.status) entry.timestamp ??= new Date().toISOString();
        entries.set(userId, entry);
        remember();
      };
    }
    return html("div", { class: "outcome-fields" }, ...Object.values(inputs));
  }

  function save() {
    if (!filledIn().length) return void (progress.textContent = "Choose an outcome for someone first.");
    const columns = ["timestamp", "status", "channel", "note"];
    const rows = filledIn().map(([userId, entry]) => [userId, ...columns.map((name) => entry[name])]);
    saveCsv(`contacts-${new Date().toISOString().slice(0, 19).replaceAll(":", "")}`, [["user_id", ...columns], ...rows]);
    for (const [, entry] of filledIn()) entry.isSaved = true;
    remember();
  }

  addEventListener("beforeunload", (event) => unsaved().length && event.preventDefault());
  remember();
  return { fields, toolbar: () => html("div", { class: "toolbar" }, button(save, "Save outcomes as a contacts file"), progress) };
})();
