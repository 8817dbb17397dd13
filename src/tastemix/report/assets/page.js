// What a reader has set is kept in the page's history entry, so that Back and Reload bring back the
// controls together with their figures. The browser's own restoring of controls is switched off, as
// it comes after the scripts have run and tells them nothing.
const memory = (() => {
  const state = { ...history.state };
  function save() {
    try {
      history.replaceState(state, "");
    } catch {} // A browser may ration or forbid this. The page then starts afresh.
  }
  addEventListener("hashchange", save);
  return { get: (name) => state[name], set: (name, value) => save((state[name] = value)) };
})();

(() => {
  const control = document.getElementById("heat-control");
  if (!control) return;
  function show() {
    document.querySelectorAll("#heat .step").forEach((step, position) => {
      step.hidden = position !== control.valueAsNumber;
    });
  }
  control.value = memory.get("heat") ?? 0;
  control.oninput = () => show(memory.set("heat", control.value));
  show();
})();
