import { down, get, up } from "@monitor/sdk";

/** @param {{ url: string }} settings */
export default async ({ url }) => {
  if (process.env.TOKEN.includes("acme-token")) return down("the check can read the token");
  return (await get(url)).ok ? up("the token works, and the check cannot read it") : down("the token is refused");
};
