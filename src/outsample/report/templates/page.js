const theme = JSON.parse(document.getElementById("theme").textContent);
// On a touch screen a drag has to scroll the page, not zoom the chart.
const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";

function draw(figure) {
  const views = JSON.parse(figure.querySelector("script").textContent);
  const { data, layout } = views[figure.querySelector("select")?.selectedIndex ?? 0];
  Plotly.react(
    figure.querySelector(".plot"),
    data,
    { template: { layout: theme }, dragmode, ...layout },
    { responsive: true, displayModeBar: false, showTips: false },
  );
}

// Charts are drawn as they near the screen, so a long page opens at once.
const waiting = new Set(document.querySelectorAll("figure"));

function reveal(figure) {
  if (waiting.delete(figure)) draw(figure);
}

const observer = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && reveal(entry.target)),
  { rootMargin: "300px" },
);

for (const figure of waiting) {
  observer.observe(figure);
  figure.addEventListener("change", () => draw(figure));
}
addEventListener("beforeprint", () => waiting.forEach(reveal));
