// Sets the short entries of a long list in columns.
"use strict";

const GAP = ", ".length;

/**
 * Gives the columns that Node would use: about as many as make the block square on a screen, where a character is
 * two and a half times as tall as it is wide. Entries of very uneven width stay in one.
 * @param {number[]} widths
 * @param {number} count How many entries there are, with the last that counts those left out.
 * @param {number} room
 */
function countColumns(widths, count, room) {
  const widest = widths.reduce((a, b) => Math.max(a, b), 0);
  const cell = widest + GAP;
  const total = widths.reduce((sum, width) => sum + width + GAP, 0);
  if (3 * cell >= room || (widest > 6 && total <= 5 * cell)) return 1;
  const typical = Math.max(cell - 3 - Math.sqrt(cell - total / count), 1);
  return Math.min(Math.round(Math.sqrt(2.5 * typical * widths.length) / typical), Math.floor(room / cell));
}

/**
 * Gives rows in place of entries, or the entries themselves if columns don't suit them.
 * @param {string[]} entries
 * @param {ArrayLike<unknown>} list What they show. Numbers are aligned to the right.
 * @param {InspectSettings} settings
 * @param {number} indent
 */
function inColumns(entries, list, settings, indent) {
  const cells = entries.length > settings.maxArrayLength ? entries.slice(0, -1) : entries;
  const widths = cells.map((cell) => (/[^ -~]/.test(cell) ? require("./colors.cjs").width(cell) : cell.length));
  const columns = Math.min(countColumns(widths, entries.length, settings.breakLength - indent), 4 * Number(settings.compact), 15);
  if (columns < 2) return entries;

  const columnWidths = new Array(columns).fill(0);
  widths.forEach((width, i) => (columnWidths[i % columns] = Math.max(columnWidths[i % columns], width)));
  const toRight = entries.every((_, i) => typeof list[i] === "number" || typeof list[i] === "bigint");
  const rows = [];
  let row = "";
  for (let i = 0; i < cells.length; i++) {
    const padding = " ".repeat(columnWidths[i % columns] - widths[i]);
    row += toRight ? padding + cells[i] : cells[i];
    if ((i + 1) % columns === 0 || i === cells.length - 1) {
      rows.push(row);
      row = "";
    } else {
      row += toRight ? ", " : `, ${padding}`;
    }
  }
  return rows.concat(entries.slice(cells.length));
}

module.exports = { inColumns };
