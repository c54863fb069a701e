import { addBusinessDays, format, formatDistance, intlFormat, parseISO } from "date-fns";
const day = parseISO("2024-02-28T10:00:00Z");
export default [format(addBusinessDays(day, 3), "EEE do MMM yyyy"), formatDistance(day, new Date(0)), intlFormat(day, { dateStyle: "long" }, { locale: "fr" })];
