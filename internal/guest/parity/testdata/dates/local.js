// env: TZ=America/New_York
// Date's own idea of local time.
import { see, random } from "parity";

const HOUR = 3600e3;
const GETTERS = "FullYear Month Date Day Hours Minutes Seconds Milliseconds Year TimezoneOffset".split(" ");
const read = (date) => [date.getTime(), ...GETTERS.map((name) => date[`get${name}`]())];
const CHANGES = [Date.UTC(2024, 2, 10, 7), Date.UTC(2024, 10, 3, 6)];
const times = [0, -1, -5e12, -7e13, 4e12, 8.64e15, NaN, ...CHANGES.flatMap((time) => [time - HOUR, time - 1, time, time + HOUR])];
for (let i = 0; i < 20; i++) times.push((random.below(200 * 365 * 24) - 100 * 365 * 24) * HOUR + random.below(HOUR));

for (const time of times) {
  const date = new Date(time);
  see(`fields of ${time}`, () => read(date));
  see(`text of ${time}`, () => [`${date}`, date.toDateString(), date.toTimeString(), date.toUTCString(), date.toLocaleString()]);
}

for (const [month, day] of [[2, 10], [10, 3], [6, 4]]) {
  for (let hour = 0; hour < 9; hour++) {
    const label = `2024 ${month} ${day} ${hour}:30`;
    const two = (n) => `${n}`.padStart(2, "0");
    see(`new ${label}`, () => new Date(2024, month, day, hour, 30));
    see(`parse ${label}`, () => [Date.parse(`2024-${two(month + 1)}-${two(day)}T${two(hour)}:30`), new Date(`${month + 1}/${day}/2024 ${hour}:30`)]);
    see(`setHours ${label}`, () => new Date(2024, month, day, 12).setHours(hour, 30));
    see(`setDate ${label}`, () => new Date(2024, month, 20, hour, 30).setDate(day));
    see(`setFullYear ${label}`, () => new Date(2020, 0, 20, hour, 30).setFullYear(2024, month, day));
  }
}

for (const fields of [[1800, 0], [99, 11, 31], [2024, 14, -3, 25, 61, 61, 1001], [2024, NaN], [2024, undefined], ["2024", "1"], [275760, 8, 12, 20], [275760, 8, 13]]) {
  see(`new ${fields}`, () => new Date(...fields));
}
for (const name of "FullYear Month Date Hours Minutes Seconds Milliseconds Year".split(" ")) {
  for (const values of [[], [3], [3, 2, 1, 0], ["7"], [NaN], [1e20]]) {
    see(`set${name} ${values}`, () => [0, NaN, CHANGES[1] + 1].map((time) => new Date(time)[`set${name}`](...values)));
  }
}

const TEXTS = [
  "2024-07-04", "2024-07", "2024", "2024-07-04T10:20", "2024-07-04T10:20:30.456", "2024-07-04T10:20:30.456789Z", "2024-07-04T10:20:30+05:30",
  "2024-07-04T10:20:30-0800", "2024-07-04 10:20", "2024-07-04 10:20:30", "2024-07-04 10:20:30.123", "2024-07-04 10:20:30Z", "2024-07-04 10:20:30 UTC",
  "2024-07-04 10:20:30+00", "2024-07-04 10:20:30.123456+02:00", "2024-07-04 10:20:30 +0200", "2024-07-04T24:00", "2024-7-4", "2024/07/04",
  "2024/07/04 10:20:30", "7/4/2024", "07/04/24", "7-4-2024", "7/4/2024, 10:20:30 PM", "7/4/2024, 12:20:30 AM", "7/4/2024 12:20 pm", "July 4, 2024",
  "Jul 4 2024", "4 July 2024", "04-Jul-2024", "July 2024", "July 4, 2024 10:20", "July 4, 2024, 3:05 PM", "Thursday, July 4, 2024",
  "Thu, 04 Jul 2024 10:20:30 GMT", "Thu, 04 Jul 2024 10:20:30 +0200", "Thu, 04 Jul 2024 10:20:30 EST", "Jul 4 2024 10:20 PDT",
  "Thu Jul 04 2024 10:20:30 GMT-0400 (Eastern Daylight Time)", "Thu Jul  4 10:20:30 2024", "Thu Jul 04 10:20:30 +0000 2024",
  "Thursday, 04-Jul-24 10:20:30 GMT", "Jul 4 2024 10:20 GMT+2", "+012024-07-04T10:20:00", " 2024-07-04 ", "2024.07.04",
  "", "soon", "2024-13-01", "2024-02-30", "2024-02-32", "13/25/2024", "25/12/2024", "2024-07-04T25:00", "10:20", "20240704", "1720000000000",
  "July 4th, 2024", "2024-07-04T10", "1800-01-01T00:00",
];
for (const text of TEXTS) see(`parse "${text}"`, () => [Date.parse(text), new Date(text)]);

see("shape", () => [Date.name, Date.length, typeof Date(), new Date().constructor === Date, Object.keys(Date), Date.prototype.setHours.length]);
see("one argument", () => [new Date(new Date(5)), new Date(null), new Date(undefined), new Date(true), new Date([2024]), new Date(Object("7/4/2024"))]);
see("a subclass", () => {
  class Day extends Date {}
  return [new Day(2024, 2, 10, 5), new Day(0) instanceof Day, Day.UTC(2024), Object.prototype.toString.call(new Day())];
});
