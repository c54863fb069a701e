import axios from "axios";
export default (await axios.post(`${context.url}/items`, { a: "é" }, { params: { q: "a b" }, auth: { username: "u", password: "p" }, timeout: 9000 })).data;
