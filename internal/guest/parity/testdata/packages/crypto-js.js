import CryptoJS from "crypto-js";
const sealed = CryptoJS.AES.encrypt("a message", "a phrase").toString();
export default [CryptoJS.AES.decrypt(sealed, "a phrase").toString(CryptoJS.enc.Utf8), CryptoJS.HmacSHA256("a", "b").toString()];
