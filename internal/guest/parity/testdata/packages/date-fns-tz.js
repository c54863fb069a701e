import { formatInTimeZone, fromZonedTime } from "date-fns-tz";
export default [formatInTimeZone(new Date(1.72e12), "America/Los_Angeles", "yyyy-MM-dd HH:mm zzz"), fromZonedTime("2024-10-27 01:30", "Asia/Kolkata")];
