//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
)

// sealer gives the cipher of a script in the CLI's cache. Its secret is all that the script was compiled from. So an
// entry opens only while that is unchanged, and a guest that can read the cache learns no more than it could import.
func sealer(secret string) cipher.AEAD {
	key := sha256.Sum256([]byte(secret))
	block, _ := aes.NewCipher(key[:])             // it has the right size
	gcm, _ := cipher.NewGCMWithRandomNonce(block) // and this is AES
	return gcm
}
