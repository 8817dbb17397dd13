// Draws the plots, and works the heat map's control.
(() => {
  const plots = JSON.parse(document.getElementById("plots").textContent);

  // The page has its own headings and keys, and a map keeps its shape at any width.
  function draw() {
    for (const [name, { data, layout }] of Object.entries(plots)) {
      const box = document.getElementById(`plot-${name}`);
      const aspect = layout.meta?.aspect;
      const width = box.clientWidth;
      if (box.layout?.width === width) continue;
      const edge = aspect ? 0 : 8;
      Plotly.react(box, data, {
        ...structuredClone(layout),
        title: undefined,
        width,
        height: aspect ? Math.min(width * aspect, 620) : layout.height - 40,
        margin: { l: edge, r: 2 * edge, b: edge, t: layout.legend ? 28 : edge },
        showlegend: Boolean(layout.legend),
      }, { displayModeBar: false });
    }
  }
  draw();
  addEventListener("resize", draw);

  const control = document.getElementById("heat-control");
  function showStep() {
    document.querySelectorAll("#heat .step").forEach((step, position) => {
      step.hidden = position !== control.valueAsNumber;
    });
  }
  if (control) {
    control.addEventListener("input", showStep);
    showStep();
  }
})();
