import { CronExpressionParser } from "cron-parser";
const schedule = CronExpressionParser.parse("30 2 * * 0", { currentDate: "2024-03-01T00:00:00Z", tz: "America/New_York" });
export default schedule.take(3).map((time) => time.toISOString());
