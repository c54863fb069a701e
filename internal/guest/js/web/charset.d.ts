/** The functions of builtin/text/charset.go. */
interface Builtins {
  charset: {
    /** Gives the name of the encoding that has a label in lower case, or "". */
    nameOf(label: string): string;
    /** Decodes the Punycode labels of a domain, as far as it can. */
    domainToUnicode(domain: string): string;
    /** Decodes one piece of a text. The bytes after `read`, and the state, are for the next piece. */
    decode(
      name: string,
      bytes: Uint8Array,
      options: { fatal?: boolean; stream?: boolean; state?: object },
    ): { text: string; read: number; state: object };
  };
}

// QuickJS has this, and Node 20 doesn't.
interface Uint8ArrayConstructor {
  fromHex(text: string): Uint8Array<ArrayBuffer>;
}
