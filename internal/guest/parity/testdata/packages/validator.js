import validator from "validator";
export default [validator.isIBAN("DE89370400440532013000"), validator.isURL("https://bücher.example.test/a"), validator.normalizeEmail("A.B+c@GMail.com")];
