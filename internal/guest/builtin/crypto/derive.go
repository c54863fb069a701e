package crypto

import (
	"crypto/hkdf"
	"crypto/pbkdf2"

	"golang.org/x/crypto/scrypt"
)

// maxScryptMemory keeps a mistaken cost from asking Go for more than it can map, which would be fatal.
const maxScryptMemory = 4 << 30

func derivePBKDF2(hashName string, password, salt []byte, iterations, length int) ([]byte, error) {
	algorithm, err := findHash(hashName)
	if err != nil || length == 0 {
		return nil, err
	}
	return pbkdf2.Key(algorithm.New, string(password), salt, iterations, length)
}

func deriveHKDF(hashName string, secret, salt, info []byte, length int) ([]byte, error) {
	algorithm, err := findHash(hashName)
	if err != nil {
		return nil, err
	}
	if most := 255 * algorithm.Size(); length > most {
		return nil, rangeError("ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length: HKDF with %s gives at most %d bytes", hashName, most)
	}
	return hkdf.Key(algorithm.New, secret, salt, string(info), length)
}

// scryptCost has the parameters of RFC 7914, and the most bytes that they may take.
type scryptCost struct {
	N         int `json:"N"`
	R         int `json:"r"`
	P         int `json:"p"`
	MaxMemory int `json:"maxmem"`
}

func deriveScrypt(password, salt []byte, cost scryptCost, length int) ([]byte, error) {
	const code = "ERR_CRYPTO_INVALID_SCRYPT_PARAMS"
	if cost.N < 2 || cost.N&(cost.N-1) != 0 || cost.R < 1 || cost.P < 1 || cost.R < 4 && cost.N >= 1<<(16*cost.R) {
		return nil, rangeError(code, "Invalid scrypt params: N must be a power of two above 1 and below 2^(16r)")
	}
	needed := 128 * float64(cost.R) * (float64(cost.N) + float64(cost.P) + 2)
	if allowed := min(cost.MaxMemory, maxScryptMemory); needed > float64(allowed) {
		return nil, rangeError(code, "Invalid scrypt params: memory limit exceeded; they need %.0f bytes, and may have %d", needed, allowed)
	}
	if length == 0 {
		return nil, nil
	}
	return scrypt.Key(password, salt, cost.N, cost.R, cost.P, length)
}
