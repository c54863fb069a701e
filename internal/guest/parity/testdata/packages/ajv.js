import Ajv from "ajv";
const validate = new Ajv({ allErrors: true }).compile({ type: "object", required: ["a"], properties: { b: { type: "string", pattern: "^x" } } });
export default [validate({ b: "y" }), validate.errors];
