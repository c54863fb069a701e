// Prints what a sandbox says, or the code of the reason why there is none.
import { HutchError, open } from "hutch-sandbox";

try {
  const h = await open();
  console.log((await h.run(["echo", "hi"])).stdout);
  await h.close();
} catch (error) {
  if (!(error instanceof HutchError)) throw error;
  console.log(error.code);
}
