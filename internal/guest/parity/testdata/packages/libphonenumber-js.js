import { parsePhoneNumberFromString } from "libphonenumber-js";
export default parsePhoneNumberFromString("020 7946 0018", "GB").formatInternational();
