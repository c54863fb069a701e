// peer: bun
// Where Node 20 departs from the Web Crypto standard, or refuses what the standard allows.
import { see, random } from "parity";

const { subtle } = crypto;
const [secret, data] = [random.bytes(32), random.bytes(20)];
const HS256 = { name: "HMAC", hash: "SHA-256" };
const raw = (algorithm, usages) => subtle.importKey("raw", secret, algorithm, false, usages);
const pair = () => subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign", "verify"]);

see("HMAC as SPKI", () => subtle.importKey("spki", secret, HS256, true, ["sign"]));
see("not extractable", async () => subtle.exportKey("raw", await raw(HS256, ["sign"])));
see("a private key as SPKI", async () => subtle.exportKey("spki", (await pair()).privateKey));
see("a public key as PKCS #8", async () => subtle.exportKey("pkcs8", (await pair()).publicKey));
see("a short IV for GCM", async () => subtle.encrypt({ name: "AES-GCM", iv: data.slice(0, 8) }, await raw("AES-GCM", ["encrypt"]), data));
