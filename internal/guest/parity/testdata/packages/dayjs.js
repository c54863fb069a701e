import dayjs from "dayjs";
import timezone from "dayjs/plugin/timezone.js";
import utc from "dayjs/plugin/utc.js";
dayjs.extend(utc);
dayjs.extend(timezone);
export default [dayjs("2024-07-01T12:00:00Z").tz("Australia/Sydney").format(), dayjs.tz("2024-01-15 09:00", "Europe/Berlin").toISOString()];
