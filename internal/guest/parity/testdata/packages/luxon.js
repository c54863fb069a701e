import { DateTime, Duration } from "luxon";
const meeting = DateTime.fromISO("2024-03-09T23:30", { zone: "America/New_York" }).plus({ days: 1 });
export default [meeting.toISO(), meeting.setZone("Asia/Tokyo").setLocale("de").toFormat("cccc, d. LLLL HH:mm"),
  meeting.toLocaleString(DateTime.DATETIME_FULL), meeting.toRelative({ base: meeting.plus({ days: 3 }) }), Duration.fromObject({ hours: 2, minutes: 5 }).toHuman()];
