for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    heading.querySelector("button").addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      const numeric = heading.classList.contains("number");
      const rows = [...table.tBodies[0].rows].map((row) => [row.cells[column].textContent.trim(), row]);
      rows.sort(([a], [b]) => {
        if (!a || !b) return !a - !b; // blanks last, either way
        return sign * (numeric ? parseFloat(a) - parseFloat(b) : collator.compare(a, b));
      });
      table.tBodies[0].append(...rows.map(([, row]) => row));
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
    });
  });
}

// Paper can't be unfolded, so everything is open while the page is printed.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((each) => (each.open = true));
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});
