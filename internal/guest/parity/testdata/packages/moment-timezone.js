import moment from "moment-timezone";
export default [moment.tz("2024-11-03 01:30", "America/Chicago").add(1, "hour").format("LLL z"), moment.tz.guess()];
