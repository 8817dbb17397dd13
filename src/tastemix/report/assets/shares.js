// The simulator's arithmetic. Each result has a row for each segment, and in it the part of that
// segment who pick each offer.
const model = JSON.parse(document.getElementById("tastes").textContent);
const spread = new Float32Array(Uint8Array.from(atob(model.spread ?? ""), (c) => c.charCodeAt(0)).buffer);
const sum = (values) => values.reduce((a, b) => a + b, 0);

// A person's taste is their segment's mean plus a draw of the spread, and they pick by the logit
// rule. An offer is a list of [term, value].
function chances(offers) {
  const draws = spread.length / model.means[0].length;
  // The gaps that constraints keep positive come after the offers.
  const dot = (offer, taste) => offer.reduce((total, [t, v]) => total + v * taste(t), 0);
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
      const whole = sum(odds) * draws;
      odds.forEach((value, offer) => (total[offer] += value / whole));
    }
    return total;
  });
}

// Each ballot goes to the first of its candidates who stands. The last column is the exhausted.
// Rows are divided by the segments' shares, so that weighing them gives the count back.
function recount(standing) {
  const votes = model.shares.map(() => Array(standing.length + 1).fill(0));
  for (const [order, weights] of model.ballots) {
    const winner = order.find((candidate) => standing[candidate]) ?? standing.length;
    for (const [k, weight] of weights) votes[k][winner] += weight / model.shares[k];
  }
  return votes;
}

// A product holds a level's position for each attribute, or else a number.
function termsOf(product) {
  const level = model.attributes.map(({ levels }, column) => (levels ? product[column] : 0));
  const amount = model.attributes.map(({ levels }, column) => (levels ? 1 : product[column]));
  const times = (code, factor) => code.map(([t, v]) => [t, v * factor]);
  return [
    ...model.attributes.flatMap(({ codes }, column) => times(codes[level[column]], amount[column])),
    ...model.crossed.flatMap(({ first, second, codes }) =>
      times(codes[level[first]][level[second]], amount[first] * amount[second])),
  ];
}

// The names of two of a product's settings that the study never showed together, if it has such.
// Settings are numbered through all the attributes, and a number counts as the nearest one shown.
function clashOf(product) {
  let start = 0;
  const names = new Map(model.attributes.map(({ name, settings, amounts }, column) => {
    const distances = amounts?.map((amount) => Math.abs(amount - product[column]));
    const at = distances ? distances.indexOf(Math.min(...distances)) : product[column];
    start += settings.length;
    return [start - settings.length + at, `${name}: ${settings[at]}`];
  }));
  return model.ruledOut.find((pair) => pair.every((one) => names.has(one)))?.map((one) => names.get(one));
}
