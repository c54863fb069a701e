import { parseDocument } from "yaml";
const document = parseDocument("# kept\nreplicas: 1\nkey: !!binary aGk=\n");
document.set("replicas", 3);
export default document.toString();
