import { generate } from "otplib";
export default await generate({ secret: "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", epoch: 1111111109 });
