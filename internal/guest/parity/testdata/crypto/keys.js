import { see, random } from "parity";
import crypto, { X509Certificate, constants, createPrivateKey, createPublicKey } from "node:crypto";
import { promisify } from "node:util";

// These were made for this test, and protect nothing. The root signed the leaf, whose key is RSA.
const RSA = `-----BEGIN RSA PRIVATE KEY-----
MIICXQIBAAKBgQDteKVKsuSkHF1EO7h4bKsaVpLZE1DY1zNvsRZo5kq/i6n/Jm3g
Q+TE4XWuP8Xi9TcKaEVapOprKIgAq8lfNMXFQxDdudtHFZRZIxch4I/M13tiPS3x
EA4MCaIhZU60hkRIoWW2YbCahqu6F8aHPfvHYZp52oKDVx9PeLGB7UWEdwIDAQAB
AoGAeDoIlVUU5PFnVtBViMKbre3+0uAwolfxtq6Vhe5yEaAIJSGzp0M4Y2UyS1IG
Qe2cPCymUEoGVNJkaNKQVR9GsKqlzp+caYlHoxpTNnSOwmIHYYud+1rM2YKEfhFM
Mzm+9GRf0joUx0zyICkZczNsbkA5lj6QvcTXiAFPbFAIISECQQD3h9aAv2Z4xvpo
5DEZF9YqniHmO+tISL2QUjw9O27db1XKGb7DveMY7vUmZ8Ex5fY2MD4pja31MMIY
+/+W3dVDAkEA9ZiyP8hTQGxeMAMZNcpvVuZrrXSD0Iiw9ZPpD+x5fhof55cYl//a
YchlTr7/uLL0Cd6IabQ0u9qEK6Y4TcqGvQJBAOmNVass7PbQZ71IcbsHbp/PjJS7
vIf7ekEOFqB/z19HiV6jZAc0x23jKZQPGY6HOARxCHYUpCpQ0xLX0pT6whkCQQCg
bKraoQdIiMEJiayZB2+tCvyBJB/KQs+cyo4tuaEuru/yPi9xck37G4SZaIfv5O0l
2TewHGdp4fX98SjMH6PdAkBzjAW0lVA/ar7sHxgLalxVhRREJmp9G7wgOf5FXGJw
/KgxMtsTbvBh34SulGB5fNck1AZDIPf+uXyn7P0zOMvS
-----END RSA PRIVATE KEY-----`;
const ROOT = `-----BEGIN CERTIFICATE-----
MIIBsTCCAVagAwIBAgIBATAKBggqhkjOPQQDAjA3MQswCQYDVQQGEwJERTETMBEG
A1UECgwKQWNtZSwgSW5jLjETMBEGA1UEAwwKVGVzdCBSw7ZvdDAeFw0yNjEyMzEw
NjAyNDRaFw0zNjEyMjgwNjAyNDRaMDcxCzAJBgNVBAYTAkRFMRMwEQYDVQQKDApB
Y21lLCBJbmMuMRMwEQYDVQQDDApUZXN0IFLDtm90MFkwEwYHKoZIzj0CAQYIKoZI
zj0DAQcDQgAEt6SCR99CdYql4a7oHcRyTmTMEwsvpFnwh334GZICt713cPgpBh1/
7ktJ50YEwkzaDG45U9DypHOT5aejkbvtKqNTMFEwHQYDVR0OBBYEFKK43jBvZDBy
g0EKdpbNb3IZlW3vMB8GA1UdIwQYMBaAFKK43jBvZDByg0EKdpbNb3IZlW3vMA8G
A1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0EAwIDSQAwRgIhAIlXj62uh5OnXH7R3pGn
QpAZVnpAVnogVtKBFU4PcanvAiEAw9DOEmpjNX/HpRttOyOGLRvGOUIKlcarSHN2
UWj9Ots=
-----END CERTIFICATE-----`;
const LEAF = `-----BEGIN CERTIFICATE-----
MIIC/DCCAqKgAwIBAgIUeaXoyZxbzZUriud+heehP+/iKNgwCgYIKoZIzj0EAwIw
NzELMAkGA1UEBhMCREUxEzARBgNVBAoMCkFjbWUsIEluYy4xEzARBgNVBAMMClRl
c3QgUsO2b3QwHhcNMjYxMjMxMDYwMjQ0WhcNMjgwMjA0MDYwMjQ0WjA2MRUwEwYD
VQQDDAxleGFtcGxlLnRlc3QxHTAbBgkqhkiG9w0BCQEWDmFAZXhhbXBsZS50ZXN0
MIGfMA0GCSqGSIb3DQEBAQUAA4GNADCBiQKBgQDteKVKsuSkHF1EO7h4bKsaVpLZ
E1DY1zNvsRZo5kq/i6n/Jm3gQ+TE4XWuP8Xi9TcKaEVapOprKIgAq8lfNMXFQxDd
udtHFZRZIxch4I/M13tiPS3xEA4MCaIhZU60hkRIoWW2YbCahqu6F8aHPfvHYZp5
2oKDVx9PeLGB7UWEdwIDAQABo4IBRDCCAUAwHQYDVR0OBBYEFPDBNY0WpD5pO17q
kwORMI3M+XWjMB8GA1UdIwQYMBaAFKK43jBvZDByg0EKdpbNb3IZlW3vMAkGA1Ud
EwQCMAAwegYDVR0RBHMwcYIMZXhhbXBsZS50ZXN0hwQKAAABgg4qLmV4YW1wbGUu
dGVzdIIRdyoueC5leGFtcGxlLnRlc3SHECABDbgAAAAAAAAAAAAAAAGBDmFAZXhh
bXBsZS50ZXN0hhZodHRwczovL2V4YW1wbGUudGVzdC9hMB0GA1UdJQQWMBQGCCsG
AQUFBwMCBggrBgEFBQcDATBYBggrBgEFBQcBAQRMMEowJAYIKwYBBQUHMAGGGGh0
dHA6Ly9vY3NwLmV4YW1wbGUudGVzdDAiBggrBgEFBQcwAoYWaHR0cDovL2V4YW1w
bGUudGVzdC9jYTAKBggqhkjOPQQDAgNIADBFAiARaHpV66rAFsCa8YmgfLSplkHM
uToNeITv2xIXCC3/GQIhAPEvpuiiizIKftOJJBqxjjp8bNTqBA3SWW08kgfIsWNg
-----END CERTIFICATE-----`;

// Makes a key from random bytes, after the start of its DER.
const seeded = (type, head, length) => () => {
  const key = Buffer.concat([Buffer.from(head, "hex"), random.bytes(length)]);
  return createPrivateKey({ key, type, format: "der" });
};
function onCurve(namedCurve, crv, size) {
  const ecdh = crypto.createECDH(namedCurve);
  const scalar = Buffer.from([0, ...random.bytes(size - 1)]);
  ecdh.setPrivateKey(scalar);
  const [x, y] = [1, 1 + size].map((at) => ecdh.getPublicKey().toString("base64url", at, at + size));
  return createPrivateKey({ format: "jwk", key: { kty: "EC", crv, x, y, d: scalar.toString("base64url") } });
}
const MAKERS = {
  rsa: () => createPrivateKey(RSA),
  p256: () => onCurve("prime256v1", "P-256", 32),
  p384: () => onCurve("secp384r1", "P-384", 48),
  p521: () => onCurve("secp521r1", "P-521", 66),
  ed25519: seeded("pkcs8", "302e020100300506032b657004220420", 32),
  x25519: seeded("pkcs8", "302e020100300506032b656e04220420", 32),
};
const keys = Object.fromEntries(Object.entries(MAKERS).map(([name, make]) => [name, make()]));
const facts = (key) => [`${key}`, key.constructor.name, key.type, key.asymmetricKeyType, key.asymmetricKeyDetails, key.symmetricKeySize];
const message = random.bytes(40);

for (const [name, pair] of Object.entries(keys)) {
  const other = MAKERS[name]();
  for (const [key, create] of [[pair, createPrivateKey], [createPublicKey(pair), createPublicKey]]) {
    see(`${name} ${key.type}`, () => [facts(key), key instanceof crypto.KeyObject, key.equals(pair), key.equals(other)]);
    for (const format of ["pem", "der", "jwk"]) {
      for (const type of format === "jwk" ? [undefined] : ["pkcs1", "pkcs8", "sec1", "spki"]) {
        see(`${name} ${key.type} as ${format} ${type}`, () => {
          const encoding = { key: key.export({ format, type }), format, type };
          return [encoding.key, create(encoding).equals(key), facts(createPublicKey(encoding))];
        });
      }
    }
  }
  see(`${name} agreement`, () => crypto.diffieHellman({ privateKey: pair, publicKey: createPublicKey(other) }));
  see(`${name} agreement with P-256`, () => crypto.diffieHellman({ privateKey: pair, publicKey: keys.p256 }));
  see(`${name} with no algorithm`, () => crypto.verify(null, message, pair, crypto.sign(null, message, pair)));
  see(`${name} with junk`, () => crypto.verify(null, message, pair, message));
  see(`${name} encrypts`, () => crypto.publicEncrypt(pair, message).length);
}

const { rsa, p256, ed25519 } = keys;
for (const hash of ["md5", "sha1", "sha224", "RSA-SHA256", "sha512", "sha512-256", "sha3-256", "ripemd160"]) {
  see(`RSA with ${hash}`, () => [crypto.sign(hash, message, RSA), crypto.createSign(hash).update(message).sign(rsa, "base64")]);
}
see("Ed25519", () => crypto.sign(undefined, message, ed25519));
see("a certificate's key verifies", () => crypto.createVerify("sha1").update("é").verify(LEAF, crypto.sign("sha1", "é", rsa)));
for (const signed of [undefined, -1, 20, 32]) {
  for (const expected of [undefined, -1, -2, 20]) {
    const options = (saltLength) => ({ key: rsa, padding: constants.RSA_PKCS1_PSS_PADDING, saltLength });
    see(`PSS ${signed} ${expected}`, () => crypto.verify("sha256", message, options(expected), crypto.sign("sha256", message, options(signed))));
  }
}
see("privateEncrypt", () => [crypto.privateEncrypt(RSA, message), crypto.publicDecrypt(LEAF, crypto.privateEncrypt(RSA, message))]);

for (const format of [undefined, "compressed", "hybrid", "nope"]) {
  const [ours, theirs] = [random.bytes(32), random.bytes(31)].map((bytes) => {
    const ecdh = crypto.createECDH("prime256v1");
    ecdh.setPrivateKey(bytes);
    return ecdh;
  });
  see(`ECDH ${format}`, () => {
    const point = theirs.getPublicKey("base64", format);
    return [point, theirs.getPrivateKey(), ours.computeSecret(point, "base64", "hex"), crypto.ECDH.convertKey(point, "prime256v1", "base64")];
  });
}

for (const pem of [ROOT, LEAF]) {
  const [certificate, root] = [new X509Certificate(pem), new X509Certificate(new X509Certificate(ROOT).raw)];
  const names = "subject issuer subjectAltName infoAccess serialNumber validFrom validTo ca keyUsage fingerprint fingerprint256 raw";
  for (const name of names.split(" ")) see(`certificate's ${name}`, () => certificate[name]);
  see("certificate's text and key", () => [`${certificate}`, JSON.stringify(certificate), facts(certificate.publicKey)]);
  see("certificate's signer", () => [root.publicKey, createPublicKey(rsa)].map((key) => certificate.verify(key)));
  see("certificate's issuer", () => [certificate.checkIssued(root), root.checkIssued(certificate), certificate.checkPrivateKey(rsa)]);
  for (const host of ["example.test", "A.Example.test", "a.b.example.test", "www.x.example.test", "a.x.example.test", "test", "*.example.test"]) {
    see(`host ${host}`, () => certificate.checkHost(host));
  }
  for (const address of ["10.0.0.1", "10.0.0.2", "2001:db8::1", "nope"]) see(`address ${address}`, () => certificate.checkIP(address));
}

const secret = crypto.createSecretKey(message);
const locked = rsa.export({ format: "pem", type: "pkcs8", cipher: "aes-128-cbc", passphrase: "é" });
const jwk = p256.export({ format: "jwk" });
for (const [label, attempt] of Object.entries({
  "a secret key": () => [facts(secret), secret.export(), secret.export({ format: "jwk" }), secret.equals(crypto.createSecretKey(message))],
  "a secret key as PEM": () => secret.export({ format: "pem" }),
  "a secret key is a copy": () => (secret.export().fill(0), secret.export()),
  "PEM among other text": () => createPrivateKey(`notes\n${LEAF}\n${RSA.replaceAll("\n", "\r\n")}\nmore`).equals(rsa),
  "PEM in base64": () => createPrivateKey({ key: btoa(RSA), encoding: "base64" }).equals(rsa),
  "no PEM": () => createPrivateKey("secret"),
  "no public PEM": () => createPublicKey("secret"),
  "a certificate as a private key": () => createPrivateKey(LEAF),
  "DER with no type": () => createPublicKey({ key: message, format: "der" }),
  "no key": () => createPublicKey(),
  "a number as a key": () => createPrivateKey(5),
  "private from an object": () => createPrivateKey(rsa),
  "public from public": () => createPublicKey(createPublicKey(rsa)),
  "public from secret": () => createPublicKey(secret),
  "export with no options": () => rsa.export(),
  "passphrase": () => createPrivateKey({ key: locked, passphrase: "é" }).equals(rsa),
  "passphrase with no cipher": () => rsa.export({ format: "pem", type: "pkcs8", passphrase: "a" }),
  "cipher with no passphrase": () => rsa.export({ format: "pem", type: "pkcs8", cipher: "aes-128-cbc" }),
  "encrypted PKCS #1 in DER": () => rsa.export({ format: "der", type: "pkcs1", cipher: "aes-128-cbc", passphrase: "a" }),
  "JWK off its curve": () => createPublicKey({ format: "jwk", key: { ...jwk, y: jwk.x } }),
  "JWK with no d": () => createPrivateKey({ format: "jwk", key: { ...jwk, d: undefined } }),
  "JWK of a secret": () => createPublicKey({ format: "jwk", key: { kty: "oct", k: "AA" } }),
  "sign with a public key": () => crypto.sign("sha1", message, createPublicKey(rsa)),
  "sign with a secret key": () => crypto.sign("sha1", message, secret),
  "sign with no key": () => crypto.createSign("sha1").sign(),
  "sign with an unknown hash": () => crypto.createSign("nope"),
  "sign twice": () => ((signer) => [signer.sign(rsa), signer.sign(rsa)])(crypto.createSign("sha1")),
  "Ed25519 with a hash": () => crypto.sign("sha256", message, ed25519),
  "Ed25519 in pieces": () => crypto.createSign("sha256").sign(ed25519),
  "unknown dsaEncoding": () => crypto.sign("sha1", message, { key: p256, dsaEncoding: "x" }),
  "sign later": () => promisify(crypto.sign)("sha1", message, rsa),
  "verify later": () => promisify(crypto.verify)("sha1", message, rsa, message),
  "HMAC with a private key": () => crypto.createHmac("sha1", rsa),
  "too long for OAEP": () => crypto.publicEncrypt(rsa, new Uint8Array(87)),
  "junk for OAEP": () => crypto.privateDecrypt(rsa, new Uint8Array(128).fill(1)),
  "junk for publicDecrypt": () => crypto.publicDecrypt(rsa, new Uint8Array(128).fill(1)),
  "PKCS #1 encryption": () => crypto.publicEncrypt({ key: rsa, padding: constants.RSA_PKCS1_PADDING }, message).length,
  "ECDH with junk": () => ((ecdh) => (ecdh.generateKeys(), ecdh.computeSecret(message)))(crypto.createECDH("secp384r1")),
  "ECDH with a zero": () => crypto.createECDH("prime256v1").setPrivateKey(new Uint8Array(32)),
  "ECDH with no key": () => crypto.createECDH("prime256v1").getPublicKey(),
  "no certificate": () => new X509Certificate("nope"),
  "a promised pair": async () => Object.values(await promisify(crypto.generateKeyPair)("ed25519")).map(facts),
  "a pair for a callback": () => new Promise((resolve) => crypto.generateKeyPair("x25519", (e, ...pair) => resolve([e, pair.map(facts)]))),
  "a pair in JWK": () => Object.keys(crypto.generateKeyPairSync("ec", { namedCurve: "P-384", publicKeyEncoding: { format: "jwk" } }).publicKey),
  "a pair of an unknown type": () => crypto.generateKeyPairSync("nope"),
  "RSA with no options": () => crypto.generateKeyPairSync("rsa"),
  "RSA with no length": () => crypto.generateKeyPairSync("rsa", {}),
  "new secrets": () => [crypto.generateKeySync("hmac", { length: 123 }), crypto.generateKeySync("aes", { length: 192 })].map(facts),
  "a new AES key of a wrong size": () => crypto.generateKeySync("aes", { length: 100 }),
  "from a CryptoKey": async () => crypto.KeyObject.from(await crypto.subtle.importKey("raw", message, "HKDF", false, ["deriveBits"])).export(),
  "a clone": () => structuredClone(rsa).equals(rsa),
})) {
  see(label, attempt);
}
