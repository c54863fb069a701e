import rrule from "rrule/dist/es5/rrule.js";
export default rrule.rrulestr("DTSTART;TZID=Europe/London:20240325T090000\nRRULE:FREQ=WEEKLY;COUNT=3").all();
