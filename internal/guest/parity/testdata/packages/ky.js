import ky from "ky";
export default await ky.put(`${context.url}/items`, { json: { a: 1 }, searchParams: { page: 2 } }).json();
