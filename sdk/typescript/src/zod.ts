// JSON Schemas for the schemas of zod. The sidecar refuses what they refuse, and the schema's own parse has the last
// word. So they may accept more than the schema, and must never accept less.

type Side = "input" | "output";
type Description = Record<string, unknown>;

interface Zod {
  description?: string;
  _def?: Definition;
  _zod?: { def: Definition; bag?: { Class?: unknown; patterns?: Set<RegExp> } };
}

/** The members of a definition that matter here. Where two names have one meaning, the first is zod 3's. */
interface Definition {
  typeName?: string;
  type?: Zod | string;
  element?: Zod;
  coerce?: boolean;
  checks?: { _zod?: { def: { check?: string } } }[];
  shape?: (() => Record<string, Zod>) | Record<string, Zod>;
  innerType?: Zod;
  schema?: Zod;
  effect?: { type: string };
  in?: Zod;
  out?: Zod;
  options?: Zod[];
  left?: Zod;
  right?: Zod;
  valueType?: Zod;
  value?: unknown;
  values?: unknown[] | Record<string, unknown>;
  entries?: Record<string, unknown>;
}

/** The schema by which the sidecar declares a Uint8Array. */
const BYTES = { type: "object", properties: { $bytes: { type: "string" } } };

/** Gives the options for zod's own conversion, which would otherwise refuse more than its parse does. */
export function zodOptions(side: Side): object {
  const override = ({ zodSchema, jsonSchema }: { zodSchema: Zod; jsonSchema: Description }) => {
    const { def, bag } = zodSchema._zod ?? {};
    const flagged = [...(bag?.patterns ?? [])].some(({ flags }) => /[ims]/.test(flags));
    if (flagged) for (const keyword of ["pattern", "allOf"]) delete jsonSchema[keyword];
    const kept = def && side === "input" ? keywordsThatHold(def) : undefined;
    if (kept) for (const keyword of Object.keys(jsonSchema)) if (!kept.includes(keyword)) delete jsonSchema[keyword];
    if (def?.coerce && side === "input" && "type" in jsonSchema)
      jsonSchema.type = [...new Set([jsonSchema.type, "string", "number", "boolean"].flat())];
    // These bounds of every integer would only clutter a prompt.
    if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    if (bag?.Class === Uint8Array) Object.assign(jsonSchema, BYTES);
  };
  return { unrepresentable: "any", override };
}

/** If a schema changes a value before it checks it, this gives the keywords that are true of the value as it is sent. */
function keywordsThatHold({ type, in: first, checks = [] }: Definition): string[] | undefined {
  const annotations = ["title", "description", "default", "examples"];
  if (type === "catch" || first?._zod?.def.type === "transform") return annotations;
  const rewritten = type === "string" && checks.some(({ _zod }) => _zod?.def.check === "overwrite"); // as by trim()
  return rewritten ? [...annotations, "type"] : undefined;
}

/**
 * Converts a schema that cannot do so itself: one of zod 3, of zod 4 before 4.2, or of zod/mini. It gives the shape and
 * the descriptions, which is what a prompt needs. Whatever is not known here accepts anything.
 */
export function describeZod(schema: object, side: Side): Description {
  return describe(schema, side, []).json;
}

/** A schema is required only if it is sure to refuse undefined. */
interface Described {
  json: Description;
  required: boolean;
}

const ANYTHING: Described = { json: {}, required: false };

function describe(schema: Zod | undefined, side: Side, parents: Definition[]): Described {
  const def = schema?._zod?.def ?? schema?._def;
  if (!def || parents.includes(def)) return ANYTHING;
  const { json, required } =
    def.coerce && side === "input" ? ANYTHING : shapeOf(def, side, (part) => describe(part, side, [...parents, def]));
  return { json: schema?.description ? { ...json, description: schema.description } : json, required };
}

function shapeOf(def: Definition, side: Side, inner: (schema: Zod | undefined) => Described): Described {
  const kind = def.typeName?.replace(/^Zod/, "").toLowerCase() ?? def.type;
  const required = (json: Description) => ({ json, required: true });
  switch (kind) {
    case "string":
    case "number":
    case "boolean":
    case "null":
      return required({ type: kind });
    case "literal":
    case "enum":
    case "nativeenum": {
      const values = Object.values(def.entries ?? def.values ?? [def.value]);
      return values.every((value) => value === null || ["string", "number", "boolean"].includes(typeof value))
        ? required({ enum: values })
        : ANYTHING;
    }
    case "array":
      return required({ type: "array", items: inner(def.element ?? (def.type as Zod)).json });
    case "tuple":
      return required({ type: "array" });
    case "record":
      return required({ type: "object", additionalProperties: inner(def.valueType).json });
    case "object": {
      const shape = typeof def.shape === "function" ? def.shape() : def.shape;
      const members = Object.entries(shape ?? {}).map(([name, member]) => ({ name, ...inner(member) }));
      const properties = Object.fromEntries(members.map(({ name, json }) => [name, json]));
      return required({
        type: "object",
        properties,
        required: members.filter((member) => member.required).map(({ name }) => name),
      });
    }
    case "union":
    case "discriminatedunion": {
      const options = (def.options ?? []).map(inner);
      return { json: { anyOf: options.map(({ json }) => json) }, required: options.every((option) => option.required) };
    }
    case "intersection":
      return { json: { allOf: [inner(def.left).json, inner(def.right).json] }, required: false };
    case "nullable": {
      const { json, required } = inner(def.innerType);
      return { json: { anyOf: [json, { type: "null" }] }, required };
    }
    case "optional":
      return { json: inner(def.innerType).json, required: false };
    case "default":
    case "prefault":
      return { json: inner(def.innerType).json, required: side === "output" };
    case "readonly":
      return inner(def.innerType);
    case "branded":
      return inner(def.type as Zod);
    case "effects":
      return def.effect?.type === (side === "input" ? "preprocess" : "transform") ? ANYTHING : inner(def.schema);
    case "pipeline":
    case "pipe":
      return inner(side === "input" ? def.in : def.out);
    default:
      return ANYTHING;
  }
}
