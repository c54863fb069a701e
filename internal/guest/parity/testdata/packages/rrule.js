import { rrulestr } from "rrule";
export default rrulestr("DTSTART;TZID=Europe/London:20240325T090000\nRRULE:FREQ=WEEKLY;COUNT=3").all();
