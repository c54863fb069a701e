import { number, object, string } from "yup";
export default await object({ name: string().required(), age: number().positive() }).validate({ age: -1 }, { abortEarly: false }).catch((error) => error.errors.sort());
