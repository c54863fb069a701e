import { keccak_256 } from "@noble/hashes/sha3.js";
import { bytesToHex, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
export default [bytesToHex(keccak_256(utf8ToBytes("transfer(address,uint256)"))), randomBytes(8).length];
