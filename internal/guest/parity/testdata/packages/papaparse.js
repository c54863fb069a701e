import Papa from "papaparse";
const { data } = Papa.parse('name;n\r\n"a;b";1\r\n"say ""é""";2', { header: true, dynamicTyping: true });
export default [data, Papa.unparse(data)];
