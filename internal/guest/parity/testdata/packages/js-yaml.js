import { dump, load } from "js-yaml";
export default dump(load("base: &b { a: 1 }\nlist:\n  - *b\n  - |\n    two\n    lines\n"));
