import * as chrono from "chrono-node";
export default chrono.parseDate("next Friday at 4pm EST", new Date(1.7e12));
