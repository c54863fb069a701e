import { customAlphabet, nanoid } from "nanoid";
export default [/^[\w-]{21}$/.test(nanoid()), /^[ab]{9}$/.test(customAlphabet("ab", 9)())];
