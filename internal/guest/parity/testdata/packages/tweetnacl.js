import nacl from "tweetnacl";
const [key, nonce] = [nacl.randomBytes(32), nacl.randomBytes(24)];
export default nacl.secretbox.open(nacl.secretbox(new TextEncoder().encode("hello"), nonce, key), nonce, key);
