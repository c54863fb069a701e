// Cryptography: the web's, and Node's.

declare var crypto: Crypto;

declare class Crypto {
  private constructor();
  readonly subtle: SubtleCrypto;
  /** Fills an array of integers, of at most 65,536 bytes. */
  getRandomValues<View extends ArrayBufferView>(array: View): View;
  randomUUID(): `${string}-${string}-${string}-${string}-${string}`;
}

type KeyUsage = "sign" | "verify" | "encrypt" | "decrypt" | "wrapKey" | "unwrapKey" | "deriveKey" | "deriveBits";
type KeyFormat = "raw" | "pkcs8" | "spki" | "jwk";

interface JsonWebKey extends Partial<Record<"n" | "e" | "d" | "p" | "q" | "dp" | "dq" | "qi" | "crv" | "x" | "y" | "k", string>> {
  kty?: string;
  kid?: string;
  alg?: string;
  use?: string;
  key_ops?: string[];
  ext?: boolean;
}

interface CryptoKeyPair {
  publicKey: CryptoKey;
  privateKey: CryptoKey;
}

declare class CryptoKey {
  private constructor();
  readonly type: "secret" | "public" | "private";
  readonly algorithm: { name: string; hash?: { name: string }; length?: number; namedCurve?: string; modulusLength?: number };
  readonly extractable: boolean;
  readonly usages: KeyUsage[];
}

declare namespace Hutch {
  /** Editors offer the known names, and a string from elsewhere, such as a token's header, still fits. */
  type OneOf<Known extends string> = Known | (string & {});
  /** An algorithm is its name, or an object with its name and parameters. */
  type Algorithm<Name extends string, Parameters = {}> = OneOf<Name> | ({ name: OneOf<Name> } & Parameters);

  type Digest = Algorithm<"SHA-1" | "SHA-256" | "SHA-384" | "SHA-512">;
  type SecretName = "HMAC" | "AES-GCM" | "AES-CBC" | "AES-CTR" | "AES-KW";
  type PairName = "RSASSA-PKCS1-v1_5" | "RSA-PSS" | "RSA-OAEP" | "ECDSA" | "ECDH" | "Ed25519" | "X25519";
  type KeyParameters = {
    hash?: Digest;
    /** In bits. */
    length?: number;
    namedCurve?: OneOf<"P-256" | "P-384" | "P-521">;
    modulusLength?: number;
    publicExponent?: Uint8Array;
  };
  type KeyAlgorithm = Algorithm<SecretName | PairName | "PBKDF2" | "HKDF", KeyParameters>;
  type Signing = Algorithm<"HMAC" | "RSASSA-PKCS1-v1_5" | "RSA-PSS" | "ECDSA" | "Ed25519", { hash?: Digest; saltLength?: number }>;
  type Encryption = Algorithm<
    "AES-GCM" | "AES-CBC" | "AES-CTR" | "AES-KW" | "RSA-OAEP",
    { iv?: BufferSource; additionalData?: BufferSource; tagLength?: number; counter?: BufferSource; length?: number; label?: BufferSource }
  >;
  type Derivation = Algorithm<
    "PBKDF2" | "HKDF" | "ECDH" | "X25519",
    { hash?: Digest; salt?: BufferSource; iterations?: number; info?: BufferSource; public?: CryptoKey }
  >;
  type Usages = readonly KeyUsage[];
}

declare class SubtleCrypto {
  private constructor();
  digest(algorithm: Hutch.Digest, data: BufferSource): Promise<ArrayBuffer>;
  sign(algorithm: Hutch.Signing, key: CryptoKey, data: BufferSource): Promise<ArrayBuffer>;
  verify(algorithm: Hutch.Signing, key: CryptoKey, signature: BufferSource, data: BufferSource): Promise<boolean>;
  encrypt(algorithm: Hutch.Encryption, key: CryptoKey, data: BufferSource): Promise<ArrayBuffer>;
  decrypt(algorithm: Hutch.Encryption, key: CryptoKey, data: BufferSource): Promise<ArrayBuffer>;
  generateKey(algorithm: { name: Hutch.SecretName } & Hutch.KeyParameters, extractable: boolean, usages: Hutch.Usages): Promise<CryptoKey>;
  generateKey(
    algorithm: Hutch.PairName | ({ name: Hutch.PairName } & Hutch.KeyParameters), extractable: boolean, usages: Hutch.Usages,
  ): Promise<CryptoKeyPair>;
  generateKey(algorithm: Hutch.KeyAlgorithm, extractable: boolean, usages: Hutch.Usages): Promise<CryptoKey | CryptoKeyPair>;
  importKey(format: "jwk", key: JsonWebKey, algorithm: Hutch.KeyAlgorithm, extractable: boolean, usages: Hutch.Usages): Promise<CryptoKey>;
  importKey(
    format: Exclude<KeyFormat, "jwk">, key: BufferSource, algorithm: Hutch.KeyAlgorithm, extractable: boolean, usages: Hutch.Usages,
  ): Promise<CryptoKey>;
  exportKey<Format extends KeyFormat>(format: Format, key: CryptoKey): Promise<Format extends "jwk" ? JsonWebKey : ArrayBuffer>;
  deriveBits(algorithm: Hutch.Derivation, base: CryptoKey, bits?: number | null): Promise<ArrayBuffer>;
  deriveKey(
    algorithm: Hutch.Derivation, base: CryptoKey, derived: Hutch.KeyAlgorithm, extractable: boolean, usages: Hutch.Usages,
  ): Promise<CryptoKey>;
  wrapKey(format: KeyFormat, key: CryptoKey, wrapper: CryptoKey, algorithm: Hutch.Encryption): Promise<ArrayBuffer>;
  unwrapKey(
    format: KeyFormat, wrapped: BufferSource, wrapper: CryptoKey, algorithm: Hutch.Encryption,
    unwrapped: Hutch.KeyAlgorithm, extractable: boolean, usages: Hutch.Usages,
  ): Promise<CryptoKey>;
}

declare module "node:crypto" {
  import { Transform, Writable } from "node:stream";

  type BinaryLike = string | ArrayBufferView;
  type Secret = BinaryLike | ArrayBuffer | KeyObject | CryptoKey;
  type HashName = Hutch.OneOf<"md5" | "sha1" | "sha224" | "sha256" | "sha384" | "sha512" | "sha3-256" | "sha3-512" | "ripemd160">;
  type CipherName = Hutch.OneOf<`aes-${128 | 192 | 256}-${"gcm" | "cbc" | "ctr"}` | "chacha20-poly1305">;
  type KeyEncoding<Format = "pem" | "der"> = {
    format: Format;
    type: "pkcs1" | "pkcs8" | "sec1" | "spki";
    cipher?: string;
    passphrase?: BinaryLike;
  };
  /** A key, alone or with how to read it and use it. */
  type KeyInput = Secret | (Partial<KeyEncoding<"pem" | "der" | "jwk">> & {
    key: Secret | JsonWebKey;
    encoding?: BufferEncoding;
    padding?: number;
    saltLength?: number;
    dsaEncoding?: "der" | "ieee-p1363";
    oaepHash?: HashName;
    oaepLabel?: BinaryLike;
  });
  type PairType = "rsa" | "ec" | "ed25519" | "x25519";
  type PairOptions = {
    modulusLength?: number;
    publicExponent?: 65537;
    namedCurve?: string;
    publicKeyEncoding?: KeyEncoding | { format: "jwk" };
    privateKeyEncoding?: KeyEncoding | { format: "jwk" };
  };
  /** The form in which a key comes, given the option that encodes it. */
  type Encoded<Options, Option extends string> =
    Options extends Record<Option, { format: infer Format }> ? (Format extends "pem" ? string : Format extends "der" ? Buffer : JsonWebKey)
    : KeyObject;
  type Pair<Options> = { publicKey: Encoded<Options, "publicKeyEncoding">; privateKey: Encoded<Options, "privateKeyEncoding"> };
  type ScryptOptions = Partial<Record<"N" | "r" | "p" | "cost" | "blockSize" | "parallelization" | "maxmem", number>>;

  const webcrypto: Crypto, subtle: SubtleCrypto, getRandomValues: Crypto["getRandomValues"], randomUUID: Crypto["randomUUID"];
  const constants: {
    RSA_PKCS1_PADDING: number; RSA_PKCS1_OAEP_PADDING: number; RSA_PKCS1_PSS_PADDING: number;
    RSA_PSS_SALTLEN_DIGEST: number; RSA_PSS_SALTLEN_MAX_SIGN: number; RSA_PSS_SALTLEN_AUTO: number;
  };
  function getHashes(): string[];
  function getCiphers(): string[];
  function getCurves(): string[];

  function randomBytes(size: number): Buffer;
  function randomBytes(size: number, done: Hutch.Callback<Buffer>): void;
  function randomFill<Data extends BufferSource>(data: Data, done: Hutch.Callback<Data>): void;
  function randomFillSync<Data extends BufferSource>(data: Data, offset?: number, size?: number): Data;
  function randomInt(below: number): number;
  function randomInt(least: number, below: number): number;
  /** Throws if the lengths differ. */
  function timingSafeEqual(a: BufferSource, b: BufferSource): boolean;

  function hash(algorithm: HashName, data: BinaryLike, encoding?: BufferEncoding): string;
  function hash(algorithm: HashName, data: BinaryLike, encoding: "buffer"): Buffer;
  function createHash(algorithm: HashName, options?: { outputLength?: number }): Hash;
  function createHmac(algorithm: HashName, key: Secret): Hmac;
  class Hash extends Transform {
    private constructor();
    update(data: BinaryLike, encoding?: BufferEncoding): this;
    digest(): Buffer;
    digest(encoding: BufferEncoding): string;
    copy(): Hash;
  }
  class Hmac extends Transform {
    private constructor();
    update(data: BinaryLike, encoding?: BufferEncoding): this;
    digest(): Buffer;
    digest(encoding: BufferEncoding): string;
  }

  function pbkdf2(password: BinaryLike, salt: BinaryLike, rounds: number, size: number, hash: HashName, done: Hutch.Callback<Buffer>): void;
  function pbkdf2Sync(password: BinaryLike, salt: BinaryLike, rounds: number, size: number, hash: HashName): Buffer;
  function scrypt(password: BinaryLike, salt: BinaryLike, size: number, options: ScryptOptions, done: Hutch.Callback<Buffer>): void;
  function scrypt(password: BinaryLike, salt: BinaryLike, size: number, done: Hutch.Callback<Buffer>): void;
  function scryptSync(password: BinaryLike, salt: BinaryLike, size: number, options?: ScryptOptions): Buffer;
  function hkdf(hash: HashName, key: Secret, salt: BinaryLike, info: BinaryLike, size: number, done: Hutch.Callback<ArrayBuffer>): void;
  function hkdfSync(hash: HashName, key: Secret, salt: BinaryLike, info: BinaryLike, size: number): ArrayBuffer;

  function createCipheriv(algorithm: CipherName, key: Secret, iv: BinaryLike | null, options?: { authTagLength?: number }): Cipheriv;
  function createDecipheriv(algorithm: CipherName, key: Secret, iv: BinaryLike | null, options?: { authTagLength?: number }): Decipheriv;
  interface Ciphering {
    update(data: BinaryLike, from?: BufferEncoding): Buffer;
    update(data: BinaryLike, from: BufferEncoding | undefined, to: BufferEncoding): string;
    final(): Buffer;
    final(to: BufferEncoding): string;
    setAAD(data: BinaryLike): this;
    setAutoPadding(pad?: boolean): this;
  }
  interface Cipheriv extends Ciphering {}
  class Cipheriv extends Transform {
    private constructor();
    getAuthTag(): Buffer;
  }
  interface Decipheriv extends Ciphering {}
  class Decipheriv extends Transform {
    private constructor();
    setAuthTag(tag: BinaryLike, encoding?: BufferEncoding): this;
  }

  function createSecretKey(key: BinaryLike | ArrayBuffer, encoding?: BufferEncoding): KeyObject;
  function createPublicKey(key: KeyInput): KeyObject;
  function createPrivateKey(key: KeyInput): KeyObject;
  function generateKey(type: "hmac" | "aes", options: { length: number }, done: Hutch.Callback<KeyObject>): void;
  function generateKeySync(type: "hmac" | "aes", options: { length: number }): KeyObject;
  function generateKeyPair<Options extends PairOptions>(
    type: PairType, options: Options | undefined,
    done: (error: Error | null, publicKey: Pair<Options>["publicKey"], privateKey: Pair<Options>["privateKey"]) => void,
  ): void;
  namespace generateKeyPair {
    /** What `util.promisify` makes of it. This is only a type. */
    const __promisify__: <Options extends PairOptions = {}>(type: PairType, options?: Options) => Promise<Pair<Options>>;
  }
  function generateKeyPairSync<Options extends PairOptions = {}>(type: PairType, options?: Options): Pair<Options>;
  class KeyObject {
    private constructor();
    static from(key: CryptoKey): KeyObject;
    readonly type: "secret" | "public" | "private";
    readonly symmetricKeySize?: number;
    readonly asymmetricKeyType?: PairType;
    readonly asymmetricKeyDetails?: { modulusLength?: number; publicExponent?: bigint; namedCurve?: string };
    export(options: KeyEncoding<"pem">): string;
    export(options: { format: "jwk" }): JsonWebKey;
    export(options?: KeyEncoding<"der"> | { format: "buffer" }): Buffer;
    equals(other: KeyObject): boolean;
  }

  /** @param hash Null for Ed25519. */
  function sign(hash: HashName | null | undefined, data: BinaryLike, key: KeyInput): Buffer;
  function verify(hash: HashName | null | undefined, data: BinaryLike, key: KeyInput, signature: BufferSource): boolean;
  function createSign(hash: HashName): Sign;
  function createVerify(hash: HashName): Verify;
  class Sign extends Writable {
    private constructor();
    update(data: BinaryLike, encoding?: BufferEncoding): this;
    sign(key: KeyInput): Buffer;
    sign(key: KeyInput, encoding: BufferEncoding): string;
  }
  class Verify extends Writable {
    private constructor();
    update(data: BinaryLike, encoding?: BufferEncoding): this;
    verify(key: KeyInput, signature: BinaryLike, encoding?: BufferEncoding): boolean;
  }

  function publicEncrypt(key: KeyInput, data: BinaryLike): Buffer;
  function privateDecrypt(key: KeyInput, data: BinaryLike): Buffer;
  function privateEncrypt(key: KeyInput, data: BinaryLike): Buffer;
  function publicDecrypt(key: KeyInput, data: BinaryLike): Buffer;

  function diffieHellman(keys: { privateKey: KeyObject; publicKey: KeyObject }): Buffer;
  function createECDH(curve: string): ECDH;
  class ECDH {
    private constructor();
    generateKeys(): Buffer;
    generateKeys(encoding: BufferEncoding, form?: "compressed" | "uncompressed"): string;
    getPublicKey(encoding?: null, form?: "compressed" | "uncompressed"): Buffer;
    getPublicKey(encoding: BufferEncoding, form?: "compressed" | "uncompressed"): string;
    getPrivateKey(): Buffer;
    getPrivateKey(encoding: BufferEncoding): string;
    setPrivateKey(key: BinaryLike, encoding?: BufferEncoding): void;
    computeSecret(theirs: BinaryLike, from?: BufferEncoding): Buffer;
    computeSecret(theirs: BinaryLike, from: BufferEncoding | undefined, to: BufferEncoding): string;
  }

  class X509Certificate {
    constructor(pemOrDER: BinaryLike);
    readonly subject: string; readonly issuer: string; readonly serialNumber: string; readonly ca: boolean;
    readonly subjectAltName: string | undefined; readonly infoAccess: string | undefined; readonly keyUsage: string[] | undefined;
    readonly validFrom: string; readonly validTo: string; readonly validFromDate: Date; readonly validToDate: Date;
    readonly fingerprint: string; readonly fingerprint256: string; readonly fingerprint512: string;
    readonly publicKey: KeyObject;
    readonly raw: Buffer;
    verify(issuerKey: KeyObject): boolean;
    checkIssued(issuer: X509Certificate): boolean;
    checkPrivateKey(key: KeyObject): boolean;
    checkHost(name: string): string | undefined;
    checkIP(address: string): string | undefined;
    toString(): string;
  }
}
