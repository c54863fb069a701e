// The functions of builtin/crypto, and what crypto.subtle and node:crypto share.

/** What Go can read without a copy. */
type Binary = ArrayBufferLike | ArrayBufferView;
type Octets = Uint8Array<ArrayBuffer>;
type GoCryptoHandle<Of extends string> = { readonly handleOf: Of };

/** keyKind in Go. */
interface KeyKind {
  kind: string;
  curve?: string;
  bits?: number;
  exponent?: number;
}

/** keyInfo in Go. */
interface AsymmetricKey extends KeyKind {
  type: "public" | "private";
  handle: GoCryptoHandle<"key">;
}

/** Nothing may write to its bytes, or hand them to a script. */
interface SecretKey {
  type: "secret";
  bytes: Octets;
}

/** What a CryptoKey or a KeyObject holds. */
type KeyMaterial = AsymmetricKey | SecretKey;

/** keyEncoding in Go. */
interface KeyEncoding {
  format: string;
  type?: string;
  private?: boolean;
  cipher?: string;
  passphrase?: Binary;
}

/** scheme in Go. */
interface SignatureScheme {
  hash?: string;
  pss?: boolean;
  saltLength?: number;
  p1363?: boolean;
}

/** cipherOptions in Go. */
interface GoCipherOptions {
  cipher: string;
  mode: string;
  key: Binary;
  iv?: Binary;
  decrypt: boolean;
  counterBits?: number;
}

/** generalName in Go. */
interface GeneralName {
  kind: string;
  value: string;
}

/** certificateInfo in Go. */
interface CertificateInfo {
  handle: GoCryptoHandle<"certificate">;
  raw: Octets;
  pem: string;
  subject?: string;
  issuer?: string;
  commonName: string;
  serialNumber: string;
  validFrom: string;
  validTo: string;
  notBefore: number;
  notAfter: number;
  ca: boolean;
  usages?: string[];
  altNames?: GeneralName[];
  access?: GeneralName[];
}

interface Builtins {
  crypto: {
    equal(a: Binary, b: Binary): boolean;

    hashSize(name: string): number;
    digest(name: string, data: Binary): Octets;
    newHash(name: string): GoCryptoHandle<"hash">;
    newHMAC(name: string, secret: Binary): GoCryptoHandle<"hash">;
    cloneHash(hash: GoCryptoHandle<"hash">): GoCryptoHandle<"hash">;
    write(hash: GoCryptoHandle<"hash">, data: Binary): void;
    writeText(hash: GoCryptoHandle<"hash">, wellFormed: string): void;
    sum(hash: GoCryptoHandle<"hash">, length: number): Octets;

    pbkdf2(hash: string, password: Binary, salt: Binary, iterations: number, length: number): Octets;
    hkdf(hash: string, secret: Binary, salt: Binary, info: Binary, length: number): Octets;
    scrypt(password: Binary, salt: Binary, cost: { N: number; r: number; p: number; maxmem: number }, length: number): Octets;

    newCipher(options: GoCipherOptions): GoCryptoHandle<"cipher">;
    updateCipher(cipher: GoCryptoHandle<"cipher">, data: Binary): Octets;
    finishCipher(cipher: GoCryptoHandle<"cipher">): Octets;
    setPadding(cipher: GoCryptoHandle<"cipher">, padded: boolean): void;
    addData(cipher: GoCryptoHandle<"cipher">, data: Binary): void;
    tag(cipher: GoCryptoHandle<"cipher">): Octets;

    generateKey(kind: KeyKind): AsymmetricKey;
    publicKey(key: GoCryptoHandle<"key">): AsymmetricKey;
    sameKey(a: GoCryptoHandle<"key">, b: GoCryptoHandle<"key">): boolean;
    parseKey(data: Binary, encoding: KeyEncoding): AsymmetricKey;
    marshalKey(key: GoCryptoHandle<"key">, encoding: KeyEncoding): Octets;
    importJWK(jwk: Record<string, unknown>): AsymmetricKey;
    exportJWK(key: GoCryptoHandle<"key">): Record<string, string>;
    importPoint(kind: KeyKind, data: Binary): AsymmetricKey;
    exportPoint(key: GoCryptoHandle<"key">): Octets;
    importScalar(kind: KeyKind, data: Binary): AsymmetricKey;
    exportScalar(key: GoCryptoHandle<"key">): Octets;
    agree(ours: GoCryptoHandle<"key">, theirs: GoCryptoHandle<"key">): Octets;
    sign(key: GoCryptoHandle<"key">, scheme: SignatureScheme, input: Binary): Octets;
    verify(key: GoCryptoHandle<"key">, scheme: SignatureScheme, input: Binary, signature: Binary): boolean;
    encryptRSA(key: GoCryptoHandle<"key">, padding: { hash?: string; label?: Binary }, message: Binary): Octets;
    decryptRSA(key: GoCryptoHandle<"key">, padding: { hash?: string; label?: Binary }, ciphertext: Binary): Octets;
    signRawRSA(key: GoCryptoHandle<"key">, message: Binary): Octets;
    recoverRawRSA(key: GoCryptoHandle<"key">, signature: Binary): Octets;

    parseCertificate(data: Binary): CertificateInfo;
    certificateKey(certificate: GoCryptoHandle<"certificate">): AsymmetricKey;
    isSignedBy(certificate: GoCryptoHandle<"certificate">, key: GoCryptoHandle<"key">): boolean;
    isIssuedBy(certificate: GoCryptoHandle<"certificate">, issuer: GoCryptoHandle<"certificate">): boolean;
    hasAddress(certificate: GoCryptoHandle<"certificate">, address: string): boolean;
  };
}

/** The insides of a CryptoKey. */
interface KeySlots {
  material: any;
  algorithm: any;
  extractable: boolean;
  usages: string[];
}

/** A key as an algorithm makes or imports it. */
type MadeKey = Pick<KeySlots, "material" | "algorithm">;

/** What SubtleCrypto.importKey and generateKey were asked for. */
type KeyRequest = Pick<KeySlots, "extractable" | "usages">;

/** Converts a member of a dictionary, as Web IDL says. */
type MemberReader = (value: any, name: string) => unknown;

/** One of Web Crypto's algorithms. It has the operations that it supports; their params are already normalised. */
interface SubtleAlgorithm {
  /** The members that each operation takes besides the name. */
  params?: Record<string, Record<string, MemberReader>>;
  /** What each type of its keys may be used for. */
  usages: Partial<Record<KeyMaterial["type"], string[]>>;
  generateKey?(params: any): MadeKey;
  importKey(params: any, format: string, data: any, request: KeyRequest): MadeKey;
  /** Gives the "alg" of a key's JWK. */
  jwkName?(algorithm: any): string | undefined;
  /** Gives the bits that deriveKey must derive for such a key. */
  keyLength?(params: any): number | null;
  encrypt?(params: any, key: KeySlots, data: Uint8Array): Octets;
  decrypt?(params: any, key: KeySlots, data: Uint8Array): Octets;
  wrapKey?(params: any, key: KeySlots, data: Uint8Array): Octets;
  unwrapKey?(params: any, key: KeySlots, data: Uint8Array): Octets;
  sign?(params: any, key: KeySlots, data: Uint8Array): Octets;
  verify?(params: any, key: KeySlots, data: Uint8Array, signature: Uint8Array): boolean;
  deriveBits?(params: any, key: KeySlots, length: number | null): Octets;
}
