import Joi from "joi";
const schema = Joi.object({ email: Joi.string().email({ tlds: false }), when: Joi.date().iso() });
export default [schema.validate({ email: "a@example.test", when: "2024-01-02" }).value, schema.validate({ email: "no" }).error.message];
