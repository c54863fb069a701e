import iconv from "iconv-lite";
export default [iconv.encode("日本語", "shift_jis").toString("hex"), iconv.decode(Buffer.from([0xcf, 0xf0, 0xe8]), "win1251")];
