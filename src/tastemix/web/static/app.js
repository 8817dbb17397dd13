// The pages are made by the server. This follows jobs, sends files, and keeps what is typed.
const all = (selector) => [...document.querySelectorAll(selector)];
const STOPPED = "The app has stopped. Start it again with “tastemix app”, and open its new address.";

function alertWith(text) {
  Object.assign(document.getElementById("alert"), { textContent: text, hidden: !text });
}

// Progress
async function follow(box) {
  for (;;) {
    const { done, status, seconds } = await (await fetch(box.dataset.job)).json();
    if (done) return box.dataset.then ? location.replace(box.dataset.then) : location.reload();
    if (status) document.getElementById("status").textContent = status;
    const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    document.getElementById("seconds").textContent = clock;
  }
}
let leaving = false;
addEventListener("beforeunload", () => { leaving = true; });
all("#progress").forEach((box) => follow(box).catch(() => leaving || alertWith(STOPPED)));

// Files and menus that send their form at once
function send(field) {
  const bytes = [...(field.files ?? [])].reduce((sum, file) => sum + file.size, 0);
  if (bytes > Number(document.body.dataset.mostBytes)) {
    field.value = "";
    return alertWith(document.body.dataset.tooLarge);
  }
  if (field.files?.length !== 0) field.form.requestSubmit();
}
all("[data-send]").forEach((field) => field.addEventListener("change", () => send(field)));

const target = document.querySelector("[data-drop]");
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // or the browser would leave the app to show the file
    document.body.classList.toggle("dropping", Boolean(target) && type === "dragover");
    if (type !== "drop" || !target) return;
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      return alertWith("That is a folder. Open it, and drop the files that are in it.");
    }
    target.files = event.dataTransfer.files;
    send(target);
  });
}

// A form that is on its way cannot be sent twice. Back may restore the page as it was left.
addEventListener("submit", () => document.body.classList.add("busy"));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// A form sends only the fields that were changed in it, so that it undoes nothing from another tab.
for (const form of all("[data-changes]")) {
  const changed = new Set();
  const bar = form.querySelector(".apply") ?? {};
  form.addEventListener("input", ({ target }) => {
    if (target.form !== form) return;
    changed.add(target.name);
    bar.hidden = false;
  });
  form.addEventListener("reset", () => { changed.clear(); bar.hidden = true; });
  form.addEventListener("formdata", ({ formData }) => {
    for (const { name, type } of form.elements) {
      if (type !== "hidden" && !changed.has(name)) formData.delete(name);
    }
    // Boxes that are all unticked would send nothing.
    for (const name of changed) if (!formData.has(name)) formData.set(name, "");
  });
}
all('a[href^="#option-"]').forEach((link) => link.addEventListener("click", () => {
  document.querySelector(link.hash)?.closest("details")?.setAttribute("open", "");
}));
all(".tile input[type=number]").forEach((box) => box.addEventListener("input", () => {
  box.closest(".tile").querySelector("[type=radio]").checked = true;
}));

// Names are kept at every keystroke. Each has its time, since requests may overtake one another.
for (const form of all("[data-keep]")) {
  form.addEventListener("input", () => {
    const body = new URLSearchParams(new FormData(form));
    body.set("typed", Date.now());
    fetch(form.action, { method: "POST", body, keepalive: true }).catch(() => leaving || alertWith(STOPPED));
  });
}

// The report keeps its simulator in its history entry, which a new frame does not inherit. Handing
// that on lets a line-up outlast a reload, and follow from one subgroup to the next.
for (const frame of all("iframe")) {
  const { contentWindow: report, dataset: { solution } } = frame;
  let restored = false;
  function restore() {
    if (restored || report.location.href === "about:blank") return;
    restored = true;
    const kept = sessionStorage.getItem(solution);
    if (!kept || kept === JSON.stringify(report.history.state)) return;
    report.history.replaceState(JSON.parse(kept), "");
    report.location.reload();
  }
  frame.addEventListener("load", restore);
  if (report.document.readyState === "complete") restore();
  addEventListener("beforeunload", () => {
    const { state } = report.history;
    if (restored && state) sessionStorage.setItem(solution, JSON.stringify(state));
  });
}

// A download may take a while to make.
all("[data-prepare]").forEach((link) => link.addEventListener("click", async (event) => {
  event.preventDefault();
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  const address = new URL(link.href);
  address.searchParams.set("prepare", "");
  try {
    const answer = await fetch(address);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    alertWith(page.querySelector(".said")?.textContent ?? "");
    if (answer.ok) Object.assign(document.createElement("a"), { href: link.href, download: "" }).click();
  } catch {
    if (!leaving) alertWith(STOPPED);
  }
  link.ariaBusy = null;
}));

all("[data-copy]").forEach((button) => button.addEventListener("click", async () => {
  await navigator.clipboard.writeText(`${document.getElementById(button.dataset.copy).textContent}\n`);
  button.textContent = "Copied";
  setTimeout(() => { button.textContent = "Copy"; }, 1500);
}));
