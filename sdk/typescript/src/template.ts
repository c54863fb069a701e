import type { Client } from "./client.js";
import { checkObject, secretSource, withRest, type Abortable, type Adapted, type Secrets } from "./options.js";
import type { ApplyParams, RenderParams } from "./protocol.js";
import { jsonSchemaOf, type Schema } from "./schema.js";
import type { Scope } from "./scope.js";
import { revive } from "./values.js";

export interface RenderOptions extends Omit<RenderParams, "text" | "context">, Abortable {}

export interface ApplyOptions
  extends Adapted<Omit<ApplyParams, "schema" | "config" | "context">, { secrets: Secrets }>, Abortable {}

/** @internal */
export async function render(
  client: Client,
  template: Pick<RenderParams, "text" | "context">,
  options: RenderOptions,
): Promise<string> {
  const { signal, ...rest } = checkObject("the options", options);
  return (await client.call("template.render", () => withRest(template, rest), signal)).text;
}

/** @internal */
export async function apply(
  client: Client,
  given: { schema: Schema; config: unknown; context: unknown },
  options: ApplyOptions,
): Promise<unknown> {
  const { signal, secrets, ...rest } = checkObject("the options", options);
  const build = (scope: Scope): ApplyParams =>
    withRest(
      { ...given, schema: jsonSchemaOf("the schema", given.schema, "input"), secrets: secretSource(scope, secrets) },
      rest,
    );
  return revive(await client.call("template.apply", build, signal));
}
