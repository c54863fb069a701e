// The module's name is misspelt, which compiling finds.
import { up } from "@monitor/skd";

export default () => up("this never runs");
