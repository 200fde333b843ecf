// The page works by links alone. This opens folded sheets, lights up the values that a step reads, and lets Escape close a panel.
let opener;
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  const sheet = target?.closest("main details");
  if (sheet) {
    sheet.open = true;
    target.scrollIntoView({ block: target === sheet ? "start" : "center" });
  }
  if (target?.matches("aside")) target.focus({ preventScroll: true });
  if (location.hash === "#close") opener?.focus({ preventScroll: true });
}
function light(event) {
  const step = event.target.closest?.("[data-reads]");
  if (event.type === "focusin" && step) opener = step;
  for (const pill of document.querySelectorAll(".lit")) pill.classList.remove("lit");
  const reads = step?.dataset.reads.split(" ").filter(Boolean) ?? [];
  for (const pill of step?.closest("svg").querySelectorAll(".pill") ?? []) pill.classList.toggle("lit", reads.includes(pill.dataset.name));
}
addEventListener("hashchange", reveal);
addEventListener("focusin", light);
addEventListener("mouseover", light);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && document.querySelector("aside:target")) location.hash = "close";
});
reveal();
