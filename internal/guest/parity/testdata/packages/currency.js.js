import currency from "currency.js";
export default currency("$1,234.50").distribute(4).map((share) => share.format());
