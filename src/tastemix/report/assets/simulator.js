// The simulator's controls and bars. `state` is all that the reader has set, and both are drawn from
// it. Users' text enters the page only as text nodes.
(() => {
  const MOST_PRODUCTS = 12;
  const byId = (id) => document.getElementById(id);
  const noneName = byId("simulator").dataset.none;
  const form = model.items ? itemForm() : productForm();
  const earlier = [];
  let state = memory.get("line-up") ?? structuredClone(form.start);
  let editing = null; // the field whose keystrokes make one step to undo

  function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function change(edit, { field = null, rebuild = false } = {}) {
    if (!field || field !== editing) earlier.push(structuredClone(state));
    editing = field;
    edit();
    if (rebuild) form.build();
    draw();
  }

  // For each column of a table by segment, the chosen people's parts that come from each segment.
  function among(table) {
    const chosen = byId("audience").value;
    const weights = model.shares.map((share, k) => (chosen === "" || chosen === `${k}` ? share : 0));
    return table[0].map((_, offer) => weights.map((weight, k) => weight * table[k][offer]));
  }

  function ofWhole(columns) {
    const whole = sum(columns.filter(Boolean).map(sum));
    return columns.map((parts) => (parts && whole ? parts.map((part) => part / whole) : null));
  }

  function shareRow(...label) {
    const colours = Math.min(model.shares.length, model.coloured + 1);
    const parts = Array.from({ length: colours }, (_, k) => element("i", { className: k < model.coloured ? `s${k + 1}` : "" }));
    const bar = element("span", { className: "bar" }, ...parts, element("u"));
    const cells = [element("b"), element("em"), ...(model.observed ? [element("small")] : [])];
    return element("label", { className: "row" }, element("span", { className: "named" }, ...label), bar, ...cells);
  }

  // Every bar is on one fixed scale, from 0 to 100%.
  function fill(row, parts, partsBefore) {
    const [share, before] = [parts, partsBefore].map((some) => (some ? sum(some) : null));
    row.querySelectorAll("i").forEach((part, k) => {
      const own = parts?.slice(k, k < model.coloured ? k + 1 : undefined) ?? [];
      part.style.width = `${100 * sum(own)}%`;
    });
    const moved = share === null || before === null ? 0 : Math.round(1000 * (share - before)) / 10;
    Object.assign(row.querySelector("u"), { hidden: !moved, style: `left: ${100 * before}%` });
    row.dataset.share = share ?? "";
    row.querySelector("b").textContent = share === null ? "" : `${(100 * share).toFixed(1)}%`;
    const news = share !== null && before === null ? "new" : "";
    row.querySelector("em").textContent = moved ? `${moved > 0 ? "+" : "−"}${Math.abs(moved).toFixed(1)}` : news;
  }

  function draw() {
    memory.set("line-up", state);
    byId("undo").disabled = !earlier.length;
    byId("status").textContent = form.draw() ?? "";
  }

  function itemForm() {
    const start = { ticked: model.items.map((_, item) => item < model.ticked) };
    const boxes = model.items.map(() => element("input", { type: "checkbox", autocomplete: "off" }));
    const rows = model.items.map((name, item) => shareRow(boxes[item], element("span", {}, name)));
    const exhausted = model.ballots ? [Object.assign(shareRow(noneName), { id: "exhausted" })] : [];
    byId("shares").append(...rows, ...exhausted);
    boxes.forEach((box, item) => (box.oninput = () => change(() => (state.ticked[item] = box.checked))));
    byId("tick-all").onclick = () => change(() => state.ticked.fill(true), { rebuild: true });
    byId("tick-none").onclick = () => change(() => state.ticked.fill(false), { rebuild: true });

    // A column for each item, or null, and for ballots one more: the exhausted, as a part of all.
    function shares({ ticked }) {
      if (model.ballots) {
        const votes = among(recount(ticked));
        return [...ofWhole(ticked.map((stands, item) => stands && votes[item])), ofWhole(votes).at(-1)];
      }
      const offered = [...ticked.keys()].filter((item) => ticked[item]);
      const columns = ofWhole(among(chances(offered.map((item) => [[item, 1]]))));
      return ticked.map((_, item) => columns[offered.indexOf(item)] ?? null);
    }

    function draw() {
      const [now, before] = [state, start].map(shares);
      [...rows, ...exhausted].forEach((row, at) => fill(row, now[at], before[at]));
      const figures = model.observed?.figures[byId("audience").selectedIndex];
      figures?.forEach((figure, item) => (rows[item].lastChild.textContent = figure));
      const withdrawn = state.ticked.filter((stands) => !stands).length;
      byId("measure").textContent = model.counted && withdrawn < 2 ? "Counted share" : "Modelled share";
      if (withdrawn === rows.length) return "Tick at least one to see shares.";
    }

    return { start, draw, build: () => boxes.forEach((box, item) => (box.checked = state.ticked[item])) };
  }

  function productForm() {
    const made = (id, values) => ({ id, name: `Product ${id}`, values: [...values], typed: {} });
    const start = { products: model.products.map((values, at) => made(at + 1, values)), none: model.none !== null };
    const nameOf = (product) => product.name.trim() || `Product ${product.id}`;
    const written = (number) => number.toLocaleString("en", { maximumSignificantDigits: 15 });
    const rangeOf = ({ range }) => `${written(range[0])} to ${written(range[1])}`;

    // A number within the tested range, or NaN. A comma is for thousands only before three digits.
    function parsed(text, { range }) {
      const digits = text.trim().replace("−", "-");
      const grouped = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(digits);
      const plain = grouped ? digits.replaceAll(",", "") : digits.replace(",", ".");
      const number = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
      return number >= range[0] && number <= range[1] ? number : NaN;
    }

    // A number is typed as text, which no wheel can edit and which keeps what is not a number.
    function field(product, attribute, column) {
      const { name, levels } = attribute;
      const input = levels
        ? element("select", {}, ...levels.map((level) => new Option(level, level)))
        : element("input", { inputMode: attribute.range[0] < 0 ? "text" : "decimal" });
      const hint = levels ? "" : element("small", { id: `hint-${product.id}-${column}` });
      function mark() {
        if (levels) return;
        const wrong = column in product.typed;
        input.ariaInvalid = wrong;
        input.setAttribute("aria-describedby", hint.id);
        hint.textContent = wrong ? `Enter a number from ${rangeOf(attribute)}, the tested range.` : `Tested from ${rangeOf(attribute)}`;
      }
      input.oninput = () => change(() => {
        const value = levels ? input.selectedIndex : parsed(input.value, attribute);
        delete product.typed[column];
        if (Number.isNaN(value)) product.typed[column] = input.value;
        else product.values[column] = value;
        mark();
      }, { field: levels ? null : input });
      input.value = levels?.[product.values[column]] ?? product.typed[column] ?? product.values[column];
      Object.assign(input, { autocomplete: "off", ariaLabel: `Product ${product.id} ${name}` });
      mark();
      return element("label", {}, element("span", {}, name), input, hint);
    }

    function card(product, position) {
      const name = element("input", { value: product.name, autocomplete: "off", maxLength: 60, ariaLabel: `Name of product ${product.id}` });
      name.oninput = () => change(() => (product.name = name.value), { field: name });
      const remove = element("button", { type: "button", ariaLabel: `Remove Product ${product.id}`, hidden: state.products.length < 2 }, "✕");
      remove.onclick = () => {
        change(() => state.products.splice(position, 1), { rebuild: true });
        byId("add-product").focus();
      };
      const top = element("div", { className: "top" }, name, element("b"), remove);
      const fields = model.attributes.map((attribute, column) => field(product, attribute, column));
      return element("div", { className: "product", role: "group", ariaLabel: `Product ${product.id}` }, top, ...fields, element("p"));
    }

    function build() {
      byId("products").replaceChildren(...state.products.map(card));
      byId("shares").replaceChildren(...state.products.map(() => shareRow()), ...(state.none ? [shareRow(noneName)] : []));
      byId("add-product").disabled = state.products.length >= MOST_PRODUCTS;
      if (byId("allow-none")) byId("allow-none").checked = state.none;
    }

    function shares({ products, none }) {
      return ofWhole(among(chances([...products.map(({ values }) => termsOf(values)), ...(none ? [model.none] : [])])));
    }

    // While a field is wrong, the shares are withheld, and the bars stay faintly where they were.
    function draw() {
      const [now, before] = [state, start].map(shares);
      const [cards, rows] = ["products", "shares"].map((id) => byId(id).children);
      const wrong = state.products.find(({ typed }) => Object.keys(typed).length);
      state.products.forEach((product, at) => {
        fill(rows[at], now[at], start.products[product.id - 1] && before[product.id - 1]);
        rows[at].firstChild.textContent = nameOf(product);
        cards[at].querySelector("b").textContent = wrong ? "" : rows[at].querySelector("b").textContent;
        const clash = clashOf(product.values);
        cards[at].lastChild.textContent = clash ? `The study never showed “${clash[0]}” with “${clash[1]}”, so this share is a guess.` : "";
      });
      if (state.none) fill(rows[rows.length - 1], now.at(-1), before.at(-1));
      byId("shares").classList.toggle("waiting", Boolean(wrong));
      if (!wrong) return;
      for (const row of rows) {
        row.dataset.share = row.querySelector("em").textContent = "";
        row.querySelector("b").textContent = "–";
      }
      const attribute = model.attributes[Object.keys(wrong.typed)[0]];
      return `To see shares, set ${attribute.name} for ${nameOf(wrong)} to a number from ${rangeOf(attribute)}.`;
    }

    byId("add-product").onclick = () => {
      const id = 1 + Math.max(start.products.length, ...state.products.map((product) => product.id));
      change(() => state.products.push(made(id, state.products.at(-1).values)), { rebuild: true });
      byId("products").lastChild.querySelector("input").select();
    };
    byId("allow-none")?.addEventListener("input", ({ target }) => change(() => (state.none = target.checked), { rebuild: true }));
    return { start, draw, build };
  }

  byId("undo").onclick = () => {
    [state, editing] = [earlier.pop(), null];
    form.build();
    draw();
  };
  byId("reset").onclick = () => change(() => (state = structuredClone(form.start)), { rebuild: true });
  byId("audience").value = memory.get("audience") ?? "";
  byId("audience").oninput = () => draw(memory.set("audience", byId("audience").value));
  form.build();
  draw();
})();
