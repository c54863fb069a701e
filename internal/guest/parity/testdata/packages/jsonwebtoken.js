import { generateKeyPairSync } from "node:crypto";
import jwt from "jsonwebtoken";
const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
const signed = jwt.sign({ sub: "ada", iat: 1 }, privateKey.export({ type: "pkcs8", format: "pem" }), { algorithm: "ES256" });
export default [jwt.sign({ sub: "ada", iat: 1 }, "a secret"), jwt.verify(signed, publicKey.export({ type: "spki", format: "pem" }))];
