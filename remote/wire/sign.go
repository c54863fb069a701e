package wire

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The headers of a signed message.
const (
	TimestampHeader = "X-Sandbox-Timestamp"
	SignatureHeader = "X-Sandbox-Signature"
)

// freshness is how far a timestamp may be from the receiver's clock, in seconds.
const freshness = 300

// Why a message is not accepted. The texts are part of the protocol.
var (
	ErrMissing      = errors.New("missing")
	ErrBadSignature = errors.New("bad-signature")
	ErrStale        = errors.New("stale-timestamp")
)

// Key signs and verifies messages.
type Key struct{ bytes []byte }

// ParseKey reads a secret: its own bytes, or after "base64:" the decoded ones.
func ParseKey(secret string) (Key, error) {
	key := []byte(secret)
	if encoded, ok := strings.CutPrefix(secret, "base64:"); ok {
		var err error
		if key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")); err != nil {
			return Key{}, errors.New("the secret starts with base64: but the rest is not base64")
		}
	}
	if len(key) == 0 {
		return Key{}, errors.New("the secret is empty")
	}
	return Key{key}, nil
}

// String keeps the key out of logs.
func (Key) String() string { return "(key)" }

// Routed gives the key for the routes that sign method, path and query. It is derived, so that no choice
// of an exec's id makes a signature that passes on one of them.
func (k Key) Routed() Key {
	mac := hmac.New(sha256.New, k.bytes)
	mac.Write([]byte("hutch routes 1"))
	return Key{mac.Sum(nil)}
}

// RequestSubject is what a routed request signs in place of an exec's id.
func RequestSubject(r *http.Request) string { return r.Method + " " + r.URL.RequestURI() }

// AnswerSubject is what the answer to a routed request signs, which ties it to that request.
func AnswerSubject(r *http.Request, status int) string {
	return fmt.Sprintf("%d %s", status, r.Header.Get(SignatureHeader))
}

// Sign sets the two headers. The subject is the exec's id, unless the key is [Key.Routed].
func (k Key) Sign(header http.Header, subject string, body []byte, now time.Time) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	header.Set(TimestampHeader, timestamp)
	header.Set(SignatureHeader, k.signature(subject, timestamp, body))
}

// Verify gives nil, [ErrMissing], [ErrBadSignature] or [ErrStale].
func (k Key) Verify(header http.Header, subject string, body []byte, now time.Time) error {
	timestamp, signature := header.Get(TimestampHeader), header.Get(SignatureHeader)
	if timestamp == "" || signature == "" {
		return ErrMissing
	}
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || len(k.bytes) == 0 || !hmac.Equal([]byte(signature), []byte(k.signature(subject, timestamp, body))) {
		return ErrBadSignature
	}
	if seconds < now.Unix()-freshness || seconds > now.Unix()+freshness {
		return ErrStale
	}
	return nil
}

func (k Key) signature(subject, timestamp string, body []byte) string {
	digest := sha256.Sum256(body)
	mac := hmac.New(sha256.New, k.bytes)
	mac.Write([]byte(subject + ":" + timestamp + ":" + hex.EncodeToString(digest[:])))
	return hex.EncodeToString(mac.Sum(nil))
}
