// The share simulator. A person's taste is their segment's mean plus a draw of the spread, and they
// pick from the line-up by the logit rule. Users' text enters the page only as text nodes.
(() => {
  const byId = (id) => document.getElementById(id);
  const model = JSON.parse(byId("tastes").textContent);
  const spread = new Float32Array(Uint8Array.from(atob(model.spread), (c) => c.charCodeAt(0)).buffer);
  const draws = spread.length / model.means[0].length;

  function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  // An offer is a list of [term, value]. The result has a row per segment and a column per offer.
  function chances(offers) {
    // The gaps that constraints keep positive come after the offers.
    const dot = (offer, taste) => offer.reduce((sum, [t, v]) => sum + v * taste(t), 0);
    const utility = (taste) => [...offers, ...model.gaps].map((offer) => dot(offer, taste));
    const pushed = model.pushes.map((push) => offers.map((offer) => dot(offer, (t) => push[t])));
    const noises = Array.from({ length: draws }, (_, draw) => utility((t) => spread[t * draws + draw]));
    return model.means.map((mean) => {
      const centre = utility((t) => mean[t]);
      const total = offers.map(() => 0);
      for (const noise of noises) {
        const own = centre.map((value, offer) => value + noise[offer]);
        own.splice(offers.length).forEach((z, gap) => {
          const lift = (Math.sqrt(z * z + 4) - z) / 2;
          pushed[gap].forEach((value, offer) => (own[offer] += lift * value));
        });
        const top = Math.max(...own);
        const odds = own.map((value) => Math.exp(value - top));
        const sum = odds.reduce((a, b) => a + b, 0) * draws;
        odds.forEach((value, offer) => (total[offer] += value / sum));
      }
      return total;
    });
  }

  function shareRow(...label) {
    const parts = model.shares.map((_, k) => element("i", { className: `s${k + 1}` }));
    const name = element("span", { className: "named" }, ...label);
    return element("label", { className: "row" }, name, element("span", { className: "bar" }, ...parts), element("b"));
  }

  function fill(row, parts, scale) {
    const share = parts?.reduce((a, b) => a + b);
    row.querySelectorAll("i").forEach((part, k) => (part.style.width = `${parts ? (100 * parts[k]) / scale : 0}%`));
    row.dataset.share = share ?? "";
    row.lastChild.textContent = parts ? `${(100 * share).toFixed(1)}%` : "";
  }

  // Bars are drawn to the next 25% above the longest, so that they move as the shares do.
  function show(rows, offers) {
    const chosen = byId("audience").value;
    const weights = model.shares.map((share, k) => (chosen === "" ? share : Number(chosen === `${k}`)));
    const table = chances(offers);
    const parts = offers.map((_, offer) => weights.map((weight, k) => weight * table[k][offer]));
    const longest = Math.max(...parts.map((row) => row.reduce((a, b) => a + b)));
    rows.forEach((row, offer) => fill(row, parts[offer], Math.ceil(4 * longest - 1e-9) / 4));
  }

  function itemSimulator() {
    const boxes = model.items.map((_, item) => element("input", { type: "checkbox", checked: item < model.ticked }));
    const rows = model.items.map((name, item) => shareRow(boxes[item], element("span", {}, name)));
    byId("shares").append(...rows);
    function update() {
      const ticked = [...boxes.keys()].filter((item) => boxes[item].checked);
      rows.forEach((row, item) => boxes[item].checked || fill(row));
      show(ticked.map((item) => rows[item]), ticked.map((item) => [[item, 1]]));
    }
    for (const [id, checked] of [["tick-all", true], ["tick-none", false]]) {
      byId(id).onclick = () => {
        boxes.forEach((box) => (box.checked = checked));
        update();
      };
    }
    return update;
  }

  function productSimulator() {
    const { attributes, products } = model;
    const nameOf = (position) => `Product ${position + 1}`;
    let rows = [];

    function field(product, position, column) {
      const { name, levels } = attributes[column];
      const input = levels
        ? element("select", {}, ...levels.map((level) => new Option(level, level)))
        : element("input", { type: "number", step: "any" });
      input.oninput = () => (product[column] = levels ? input.value : input.valueAsNumber);
      return Object.assign(input, { value: product[column], ariaLabel: `${nameOf(position)} ${name}` });
    }

    function heading(_, position) {
      const remove = element("button", { type: "button", ariaLabel: `Remove ${nameOf(position)}` }, "✕");
      remove.onclick = () => rebuild(products.splice(position, 1));
      return element("td", {}, nameOf(position), products.length > 1 ? remove : "");
    }

    function rebuild() {
      const lines = attributes.map(({ name, range }, column) => {
        const tested = range ? element("small", {}, ` ${range[0]} to ${range[1]}`) : "";
        const cells = products.map((product, position) => element("td", {}, field(product, position, column)));
        return element("tr", {}, element("th", {}, name, tested), ...cells);
      });
      byId("products").replaceChildren(element("tr", {}, element("th"), ...products.map(heading)), ...lines);
      rows = [...products.map((_, position) => shareRow(nameOf(position))), shareRow("None of these")];
      byId("shares").replaceChildren(...rows);
      update();
    }

    function termsOf(product) {
      const level = attributes.map(({ levels }, column) => (levels ? levels.indexOf(product[column]) : 0));
      const amount = attributes.map(({ levels }, column) => (levels ? 1 : product[column]));
      const times = (code, factor) => code.map(([t, v]) => [t, v * factor]);
      return [
        ...attributes.flatMap(({ codes }, column) => times(codes[level[column]], amount[column])),
        ...model.crossed.flatMap(({ first, second, codes }) =>
          times(codes[level[first]][level[second]], amount[first] * amount[second])),
      ];
    }

    function update() {
      const none = byId("allow-none")?.checked ? [model.none] : [];
      const offers = [...products.map(termsOf), ...none];
      rows.at(-1).hidden = !none.length;
      byId("outside").hidden = !products.some((product) =>
        attributes.some(({ range }, column) => range && (product[column] < range[0] || product[column] > range[1])));
      if (products.flat().some(Number.isNaN)) rows.forEach((row) => fill(row));
      else show(rows.slice(0, offers.length), offers);
    }

    byId("add-product").onclick = () => rebuild(products.push([...products.at(-1)]));
    rebuild();
    return update;
  }

  const update = model.items ? itemSimulator() : productSimulator();
  byId("simulator").addEventListener("input", update);
  update();
})();
