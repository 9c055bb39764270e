"use strict";
// Users' text is only ever read from, and written to, `textContent`.

const REACH = 14; // pixels from a mark, within which pointing names it

const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const SEARCHED = ["feature", "label", "group"]; // for any part of a name
const MATCHED = ["block", "highest_class"]; // for the whole of one

function nameMarks(image, tooltip) {
  let spots; // each is [across, down, text]; a whole column has no `down`
  let current = -1;
  const marks = () => (spots ??= JSON.parse(image.dataset.spots).sort((a, b) => a[0] - b[0]));
  function show(text, x, y) {
    tooltip.hidden = text === null;
    tooltip.textContent = text;
    tooltip.style.left = "0"; // so that its width is not squeezed by its last place
    tooltip.style.left = `${Math.max(0, Math.min(x + 12, document.documentElement.clientWidth - tooltip.offsetWidth))}px`;
    tooltip.style.top = `${scrollY + Math.max(0, y - tooltip.offsetHeight - 8)}px`;
  }
  function point(event) {
    const box = image.getBoundingClientRect();
    let nearest = null;
    let least = REACH;
    for (const [across, down, text] of marks()) {
      const dy = down === null ? 0 : box.top + down * box.height - event.clientY;
      const distance = Math.hypot(box.left + across * box.width - event.clientX, dy);
      if (distance < least) [nearest, least] = [text, distance];
    }
    show(nearest, event.clientX, event.clientY);
  }
  function step(event) {
    if (event.key === "Escape") tooltip.hidden = true;
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    current = (current + STEPS[event.key] + marks().length) % marks().length;
    const [across, down, text] = marks()[current];
    image.parentElement.scrollLeft = across * image.width - image.parentElement.clientWidth / 2;
    const box = image.getBoundingClientRect();
    show(text, box.left + across * box.width, box.top + (down ?? 0.3) * box.height);
  }
  image.addEventListener("pointermove", point);
  image.addEventListener("pointerdown", point);
  image.addEventListener("keydown", step);
  for (const name of ["mouseleave", "blur"]) image.addEventListener(name, () => (tooltip.hidden = true));
}

function makeSortable(table) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const textOf = (cell) => cell.textContent && (cell.dataset.value ?? cell.textContent);
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  for (const [column, heading] of headings.entries()) {
    const isNumeric = heading.classList.contains("number");
    const compare = isNumeric ? (a, b) => Number(a) - Number(b) : byText;
    heading.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const falls = before === null ? isNumeric : before === "ascending";
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", falls ? "descending" : "ascending");
      const rows = [...body.rows].map((row) => ({ row, text: textOf(row.cells[column]) }));
      rows.sort((a, b) => (a.text === "") - (b.text === "") || (falls ? -1 : 1) * compare(a.text, b.text));
      body.replaceChildren(...rows.map(({ row }) => row));
    });
  }
}

function makeSearchable(table, input, output) {
  const names = [...table.tHead.rows[0].cells].map((heading) => heading.dataset.name);
  const texts = (row, wanted) =>
    [...row.cells].filter((_, k) => wanted.includes(names[k])).map((cell) => cell.textContent.toLowerCase());
  const rows = [...table.tBodies[0].rows].map((row) => ({
    row,
    text: texts(row, SEARCHED).join("\n"),
    wholes: texts(row, MATCHED),
  }));
  function search() {
    const asked = input.value.toLowerCase().trim();
    for (const { row, text, wholes } of rows) {
      const has = (word) => text.includes(word) || wholes.includes(word);
      row.hidden = !has(asked) && !asked.split(/\s+/).every(has);
    }
    const found = rows.filter(({ row }) => !row.hidden).length;
    output.textContent = `${found.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
  }
  input.addEventListener("input", search);
  search();
}

// The page holds each figure once, as its image.
for (const link of document.querySelectorAll("a.image")) {
  link.href = link.closest("figure").querySelector("img").src;
  link.hidden = false;
}

const tooltip = document.getElementById("tooltip");
for (const image of document.querySelectorAll("img[data-spots]")) nameMarks(image, tooltip);

const signature = document.getElementById("signature");
if (signature) {
  const table = signature.querySelector("table");
  makeSortable(table);
  makeSearchable(table, signature.querySelector("input"), signature.querySelector("output"));
}
