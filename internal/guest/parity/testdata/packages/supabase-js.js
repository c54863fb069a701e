import { createClient } from "@supabase/supabase-js";
const client = createClient(context.url, "key", { auth: { persistSession: false }, realtime: { transport: class {} } });
export default (await client.from("users").select("id,name").eq("team", "a b").limit(2)).data;
