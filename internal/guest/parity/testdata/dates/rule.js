// TZ names no zone, but is a rule.
// env: TZ=JST-9
import { see } from "parity";

see("zone", () => new Intl.DateTimeFormat().resolvedOptions().timeZone);
for (const date of [new Date(0), new Date(1.72e12), new Date(1950, 5, 1), new Date("2024-03-31T02:30")]) {
  see(date.toISOString(), () => [date.toString(), date.toLocaleString(), date.toLocaleTimeString(undefined, { timeStyle: "full" })]);
}
