// Schemas: JSON Schema as it is, and those of libraries such as zod, by their Standard Schema interface.
import { invalid, messageOf } from "./errors.js";
import type { Awaitable } from "./options.js";
import { isPlain } from "./values.js";
import { describeZod, zodOptions } from "./zod.js";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- an interface fits no other index signature
export type JsonSchema = boolean | { readonly [keyword: string]: any; readonly "~standard"?: never };

/** A schema of zod's, or of another library that follows standardschema.dev and can give a JSON Schema. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly vendor: string;
    readonly types?: { readonly output: Output } | undefined;
  };
}

export type Schema<Output = unknown> = StandardSchema<Output> | JsonSchema;

type Side = "input" | "output";

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

interface Standard {
  vendor: string;
  validate(value: unknown): Awaitable<{ value?: unknown; issues?: readonly Issue[] }>;
  jsonSchema?: Record<Side, (options: object) => unknown>;
}

/** A schema that could name every fault of a large value names this many. */
const MAX_ISSUES = 10;

const converted = { input: new WeakMap<object, unknown>(), output: new WeakMap<object, unknown>() };

function standardOf(schema: Schema | undefined): Standard | undefined {
  return (schema as { "~standard"?: Standard } | null | undefined)?.["~standard"];
}

/**
 * Gives the JSON Schema of what a schema takes, or of what it gives. Each schema is converted once.
 * @internal
 */
export function jsonSchemaOf(name: string, schema: Schema | undefined, side: Side): unknown {
  if (schema === undefined || typeof schema === "boolean") return schema;
  const standard = standardOf(schema);
  if (!standard) {
    if (isPlain(schema)) return schema;
    throw invalid(`${name} is neither a JSON Schema nor a Standard Schema; zod has been one since 3.24`);
  }
  if (!converted[side].has(schema)) converted[side].set(schema, convert(name, schema, standard, side));
  return converted[side].get(schema);
}

function convert(name: string, schema: object, { vendor, jsonSchema }: Standard, side: Side): unknown {
  if (!jsonSchema && vendor !== "zod") {
    throw invalid(
      `${name} is a schema of ${vendor} that gives no JSON Schema; convert it with that library's toStandardJsonSchema, or pass a JSON Schema`,
    );
  }
  const libraryOptions = vendor === "zod" ? zodOptions(side) : undefined;
  try {
    return jsonSchema ? jsonSchema[side]({ target: "draft-2020-12", libraryOptions }) : describeZod(schema, side);
  } catch (error) {
    throw invalid(`${name} has no JSON Schema (${messageOf(error)}); simplify it, or pass a JSON Schema`, error);
  }
}

/**
 * Gives the function that parses a value by a library's schema, and undefined for a JSON Schema.
 * @internal
 */
export function parserOf(
  schema: Schema | undefined,
  refusal: (faults: string) => Error,
): ((value: unknown) => Promise<unknown>) | undefined {
  const standard = standardOf(schema);
  if (!standard) return undefined;
  return async (given) => {
    const { value, issues } = await standard.validate(given);
    if (issues) throw refusal(issues.slice(0, MAX_ISSUES).map(describe).join("; "));
    return value;
  };
}

function describe({ message, path = [] }: Issue): string {
  const place = Array.from(path, (step) => String(typeof step === "object" ? step.key : step)).join(".");
  return place ? `${place}: ${message}` : message;
}
