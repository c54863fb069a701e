// Package crypto does the work of crypto.subtle and node:crypto, for the embedded runtime.
//
// JavaScript checks the arguments, and holds secret keys as bytes. Hashes, ciphers, asymmetric keys and certificates
// are handles. Errors have Node's codes, which crypto.subtle turns into its own exceptions. The types of the
// functions are in js/web/crypto/builtin.d.ts.
package crypto

import (
	"crypto/subtle"
	"errors"
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// Functions gives the set "crypto".
func Functions() builtin.Functions {
	return builtin.Functions{
		"equal": func(a, b []byte) bool { return subtle.ConstantTimeCompare(a, b) == 1 },

		"hashSize":  hashSize,
		"digest":    digest,
		"newHash":   newHash,
		"newHMAC":   newHMAC,
		"cloneHash": cloneHash,
		"write":     write,
		"writeText": writeText,
		"sum":       sum,

		"pbkdf2": derivePBKDF2,
		"hkdf":   deriveHKDF,
		"scrypt": deriveScrypt,

		"newCipher":    newCipher,
		"updateCipher": crypter.update,
		"finishCipher": crypter.finish,
		"setPadding":   func(c *blockCrypter, padded bool) { c.padded = padded },
		"addData":      aead.addData,
		"tag":          aead.tag,

		"generateKey":   generateKey,
		"publicKey":     (*key).publicHalf,
		"sameKey":       (*key).equal,
		"parseKey":      parseKey,
		"marshalKey":    marshalKey,
		"importJWK":     importJWK,
		"exportJWK":     exportJWK,
		"importPoint":   importPoint,
		"exportPoint":   (*key).point,
		"importScalar":  importScalar,
		"exportScalar":  (*key).scalar,
		"agree":         agree,
		"sign":          sign,
		"verify":        verify,
		"encryptRSA":    encryptRSA,
		"decryptRSA":    decryptRSA,
		"signRawRSA":    signRawRSA,
		"recoverRawRSA": recoverRawRSA,

		"parseCertificate": parseCertificate,
		"certificateKey":   certificateKey,
		"isSignedBy":       isSignedBy,
		"isIssuedBy":       isIssuedBy,
		"hasAddress":       hasAddress,
	}
}

// codeUnsupported is known to JavaScript, which adds its advice to the message.
const codeUnsupported = "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM"

// unsupported is for what Node can do and this package can't.
func unsupported(format string, args ...any) error {
	return failure(codeUnsupported, "the embedded runtime lacks %s", fmt.Sprintf(format, args...))
}

func isUnsupported(err error) bool {
	coded, ok := errors.AsType[*builtin.Error](err)
	return ok && coded.Code == codeUnsupported
}

// failure makes a plain Error with a code.
func failure(code, format string, args ...any) error {
	return &builtin.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// typeError makes a TypeError with a code.
func typeError(code, format string, args ...any) error {
	return &builtin.Error{Name: "TypeError", Code: code, Message: fmt.Sprintf(format, args...)}
}

// rangeError makes a RangeError with a code.
func rangeError(code, format string, args ...any) error {
	return &builtin.Error{Name: "RangeError", Code: code, Message: fmt.Sprintf(format, args...)}
}
