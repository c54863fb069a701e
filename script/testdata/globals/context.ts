// Declaring a field of ScriptContext types context everywhere, so this is checked apart from the other files.
declare global {
  interface ScriptContext {
    url: string;
  }
}

// @ts-expect-error: no such field
context.uri;

export default context.url satisfies string;
