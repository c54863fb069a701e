import jsonata from "jsonata";
export default await jsonata('{ "total": $sum(lines.(price * n)), "id": $base64encode(id) }').evaluate({ id: "a", lines: [{ price: 2, n: 3 }] });
