import path from "node:path";
import posix from "node:path/posix";
import win32 from "node:path/win32";
import { see, random } from "parity";

const rounds = 120;
const compose = (pieces) => Array.from({ length: random.below(6) }, () => random.pick(pieces)).join("");
const names = ["a", "b", "A", "é", "file.txt", ".rc", "x.tar.gz", ".", "..", " "];
const styles = {
  posix: () => compose([...names, "/", "/", "/", "/", "//", "\\", "../"]),
  win32: () => random.pick(["", "", "C:", "c:\\", "D:/", "\\", "\\\\host\\share", "//host/other/", "\\\\?\\C:\\"]) + compose([...names, "\\", "\\", "\\", "/", "\\\\", "..\\"]),
};

for (const [style, make] of Object.entries(styles)) {
  const module = path[style];
  for (let round = 0; round < rounds; round++) {
    const [one, two, three] = [make(), make(), make()];
    const label = `${style} ${JSON.stringify([one, two, three])}`;
    const parsed = /^\/\.\.\/*$/.test(one) ? ".." : one; // Node's parse finds an extension in /.., though its extname doesn't
    see(`${label} apart`, () => [module.dirname(one), module.basename(one), module.extname(one), module.isAbsolute(one), module.parse(parsed)]);
    see(`${label} together`, () => [module.normalize(one), module.join(one, two, three), module.format(module.parse(two))]);
    const base = style === "posix" ? "/base/dir" : "C:\\base\\dir";
    const [from, to] = [one, two].map((each) => (style === "win32" && /^D:[^/]|^D:$/.test(each) ? base : module.resolve(base, each)));
    see(`${label} resolved`, () => [from, module.resolve(base, one, two, three), module.relative(from, to), module.toNamespacedPath(from)]);
  }
  for (const [file, suffix] of [["a/b.txt", ".txt"], ["a/b.txt/", ".txt"], ["b.txt", "b.txt"], ["a/b.txt", "b.txt"], ["a/b.txt", ".TXT"], ["a/bb", "b"], ["a", ""]]) {
    see(`${style} basename ${file} ${suffix}`, () => module.basename(file, suffix));
  }
  for (const parts of [{}, { root: "/", name: "a", ext: "b" }, { root: "/", dir: "d", base: "x", ext: ".y" }, { ext: ".y" }, { dir: "d" }]) {
    see(`${style} format ${JSON.stringify(parts)}`, () => module.format(parts));
  }
  for (const name of ["basename", "dirname", "extname", "format", "isAbsolute", "join", "normalize", "parse", "relative", "resolve", "toNamespacedPath"]) {
    for (const bad of [undefined, null, 1, []]) see(`${style} ${name} ${bad}`, () => module[name](bad));
  }
  see(`${style} constants`, () => [module.sep, module.delimiter, module.posix === posix, module.win32 === win32, module.join()]);
}

for (const odd of ["a/../C:/x", "./C:", "a:b:", "ab:/c", "CON:", "con:../x", "NUL", "COM1:/a", "x/PRN:", "\\\\host", "\\\\host\\", "\\\\.\\pipe\\x"]) {
  see(`win32 ${odd}`, () => [win32.normalize(odd), win32.join("base", odd), win32.parse(odd), win32.dirname(odd)]);
}
see("default", () => [path === posix, path.resolve() === process.cwd(), path.relative("a", "b/c"), path.resolve("x") === path.join(process.cwd(), "x")]);
