import { jwtDecode } from "jwt-decode";
export default jwtDecode(`e30.${Buffer.from('{"name":"Zoë"}').toString("base64url")}.x`);
