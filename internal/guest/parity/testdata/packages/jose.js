import * as jose from "jose";
const { privateKey, publicKey } = await jose.generateKeyPair("RS256");
const token = await new jose.SignJWT({ sub: "ada" }).setProtectedHeader({ alg: "RS256" }).sign(privateKey);
const keys = jose.createLocalJWKSet({ keys: [await jose.exportJWK(publicKey)] });
const secret = new Uint8Array(32).fill(7);
const sealed = await new jose.EncryptJWT({ role: "admin" }).setProtectedHeader({ alg: "A256KW", enc: "A128CBC-HS256" }).encrypt(secret);
export default [(await jose.jwtVerify(token, keys)).payload, (await jose.jwtDecrypt(sealed, secret)).payload];
