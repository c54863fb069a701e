import { Temporal } from "@js-temporal/polyfill";
export default Temporal.ZonedDateTime.from("2024-03-30T12:00[Europe/Paris]").add({ days: 1 }).withTimeZone("Asia/Kathmandu").toString();
