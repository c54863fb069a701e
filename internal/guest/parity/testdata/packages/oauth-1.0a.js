import { createHmac } from "node:crypto";
import OAuth from "oauth-1.0a";
const oauth = OAuth({ consumer: { key: "k", secret: "s" }, signature_method: "HMAC-SHA1", hash_function: (text, key) => createHmac("sha1", key).update(text).digest("base64") });
Object.assign(oauth, { getNonce: () => "nonce", getTimeStamp: () => 1 });
export default oauth.toHeader(oauth.authorize({ url: "https://api.example.test/1?q=a+b", method: "POST", data: { status: "héllo!" } }));
