"use strict";
// Users' text is only ever read from, and written to, `textContent`.

const REACH = 14; // pixels from a mark, within which pointing names it

function nameMarks(image, tooltip) {
  let spots; // each is [across, down, text]; a whole column has no `down`
  function point(event) {
    spots ??= JSON.parse(image.dataset.spots);
    const box = image.getBoundingClientRect();
    let nearest = null;
    let least = REACH;
    for (const [across, down, text] of spots) {
      const dy = down === null ? 0 : box.top + down * box.height - event.clientY;
      const distance = Math.hypot(box.left + across * box.width - event.clientX, dy);
      if (distance < least) [nearest, least] = [text, distance];
    }
    tooltip.hidden = nearest === null;
    tooltip.textContent = nearest;
    tooltip.style.left = "0"; // so that its width is not squeezed by its last place
    tooltip.style.left = `${Math.min(event.clientX + 12, document.documentElement.clientWidth - tooltip.offsetWidth)}px`;
    tooltip.style.top = `${Math.max(0, event.clientY - tooltip.offsetHeight - 8)}px`;
  }
  image.addEventListener("pointermove", point);
  image.addEventListener("pointerdown", point);
  image.addEventListener("mouseleave", () => (tooltip.hidden = true));
}

function makeSortable(table) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  for (const [column, heading] of headings.entries()) {
    const isNumeric = heading.classList.contains("number");
    const compare = isNumeric ? (a, b) => Number(a) - Number(b) : byText;
    heading.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const falls = before === null ? isNumeric : before === "ascending";
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", falls ? "descending" : "ascending");
      const rows = [...body.rows].map((row) => ({ row, text: row.cells[column].textContent }));
      rows.sort((a, b) => (a.text === "") - (b.text === "") || (falls ? -1 : 1) * compare(a.text, b.text));
      body.replaceChildren(...rows.map(({ row }) => row));
    });
  }
}

function makeSearchable(table, input, output) {
  const rows = [...table.tBodies[0].rows].map((row) => ({
    row,
    text: [...row.cells].map((cell) => cell.textContent).join("\n").toLowerCase(),
  }));
  function search() {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const { row, text } of rows) row.hidden = !words.every((word) => text.includes(word));
    const found = rows.filter(({ row }) => !row.hidden).length;
    output.textContent = `${found.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
  }
  input.addEventListener("input", search);
  search();
}

const tooltip = document.getElementById("tooltip");
for (const image of document.querySelectorAll("img[data-spots]")) nameMarks(image, tooltip);
addEventListener("scroll", () => (tooltip.hidden = true));

const signature = document.getElementById("signature");
if (signature) {
  const table = signature.querySelector("table");
  makeSortable(table);
  makeSearchable(table, signature.querySelector("input"), signature.querySelector("output"));
}
