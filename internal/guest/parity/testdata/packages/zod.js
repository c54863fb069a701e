import { z } from "zod";
const user = z.object({ email: z.email(), site: z.url(), age: z.coerce.number().min(18) });
export default [user.parse({ email: "a@example.test", site: "https://example.test", age: "20" }), user.safeParse({ age: 3 }).error.issues];
