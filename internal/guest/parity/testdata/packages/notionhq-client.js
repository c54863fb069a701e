import { Client } from "@notionhq/client";
export default await new Client({ auth: "token", baseUrl: context.url }).search({ query: "é" });
