import os, { EOL } from "node:os";
import { see } from "parity";

see("the system", () => [EOL, os.arch(), os.endianness(), os.platform(), os.release(), os.type()]);
