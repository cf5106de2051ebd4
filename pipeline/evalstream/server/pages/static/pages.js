// Comforts only: every page works without this file.

// The chart's tooltip.
document.querySelector(".chart")?.addEventListener("pointermove", ({ currentTarget: chart, target, clientX }) => {
  const tip = chart.querySelector(".tip");
  const text = target.closest("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  tip.textContent = text ?? "";
  const x = clientX - chart.getBoundingClientRect().left;
  tip.style.left = `${Math.max(0, x > chart.clientWidth / 2 ? x - tip.offsetWidth - 16 : x + 16)}px`;
});

// Folds or unfolds the whole transcript.
const unfold = document.querySelector("#unfold");
if (unfold) {
  unfold.hidden = false;
  unfold.addEventListener("click", () => {
    const open = unfold.textContent === "Unfold all";
    for (const part of document.querySelectorAll(".transcript details")) part.open = open;
    unfold.textContent = open ? "Fold all" : "Unfold all";
  });
}

// A form is sent once: a second press would start a second batch, or pay a model twice.
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// While work goes on, the page's live part is fetched again.
async function follow() {
  const live = document.querySelector("#live[data-running]");
  if (!live) return;
  try {
    const answer = await fetch(location.href, { headers: { Accept: "text/html" } });
    if (answer.status >= 500) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("#live");
    if (!fresh) return location.reload();
    document.body.classList.remove("stale");
    if (!fresh.isEqualNode(live) && !live.querySelector(":popover-open")) {
      // Someone who is moving through it by keyboard keeps their place.
      const focusable = (part) => [...part.querySelectorAll("a, button, select")];
      const place = focusable(live).indexOf(document.activeElement);
      live.replaceWith(fresh);
      focusable(fresh)[place]?.focus({ preventScroll: true });
    }
  } catch {
    document.body.classList.add("stale");
  }
  setTimeout(follow, 1000);
}
setTimeout(follow, 500);
