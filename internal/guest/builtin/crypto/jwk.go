package crypto

import (
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"
)

// jwk has the members of a JSON Web Key that hold an asymmetric key, in the order in which Node gives them.
type jwk struct {
	Type  string `json:"kty"`
	N     string `json:"n,omitempty"`
	E     string `json:"e,omitempty"`
	X     string `json:"x,omitempty"`
	Y     string `json:"y,omitempty"`
	Curve string `json:"crv,omitempty"`
	D     string `json:"d,omitempty"`
	P     string `json:"p,omitempty"`
	Q     string `json:"q,omitempty"`
	DP    string `json:"dp,omitempty"`
	DQ    string `json:"dq,omitempty"`
	QI    string `json:"qi,omitempty"`
}

// A memberReader decodes members, and remembers whether one was missing or bad.
type memberReader struct{ err error }

// bytes also takes plain base64, as Node does, since some issuers publish that.
func (r *memberReader) bytes(member string) []byte {
	data, err := base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(member))
	if err != nil || len(data) == 0 {
		r.err = errors.New("a member is missing, or is not base64url")
	}
	return data
}

func (r *memberReader) number(member string) *big.Int { return new(big.Int).SetBytes(r.bytes(member)) }

// importJWK gives a private key if there is a member d.
func importJWK(j jwk) (keyInfo, error) {
	read := j.curveKey
	if j.Type == "RSA" {
		read = j.rsaKey
	}
	info, err := read()
	if err != nil && !isUnsupported(err) {
		err = typeError("ERR_CRYPTO_INVALID_JWK", "Invalid JWK %s key: %v", j.Type, err)
	}
	return info, err
}

func (j jwk) rsaKey() (keyInfo, error) {
	var r memberReader
	n, e := r.number(j.N), r.number(j.E)
	if r.err != nil {
		return keyInfo{}, r.err
	}
	if e.Cmp(big.NewInt(math.MaxInt32)) > 0 {
		return keyInfo{}, unsupported("RSA keys whose public exponent has more than 31 bits")
	}
	public := rsa.PublicKey{N: n, E: int(e.Int64())}
	info, err := describe(&public)
	if err != nil || j.D == "" {
		return info, err
	}
	private := &rsa.PrivateKey{PublicKey: public, D: r.number(j.D), Primes: []*big.Int{r.number(j.P), r.number(j.Q)}}
	if r.err != nil {
		return keyInfo{}, r.err
	}
	private.Precompute()
	return described(private, private.Validate())
}

func (j jwk) curveKey() (keyInfo, error) {
	var r memberReader
	kind, point := keyKind{Kind: strings.ToLower(j.Curve)}, r.bytes(j.X)
	if j.Type == "EC" {
		curve, err := findCurve(j.Curve)
		if err != nil {
			return keyInfo{}, err
		}
		size := coordinateSize(curve)
		kind, point = keyKind{Kind: "ec", Curve: j.Curve}, slices.Concat([]byte{uncompressed}, fit(point, size), fit(r.bytes(j.Y), size))
	} else if j.Curve != "Ed25519" && j.Curve != "X25519" {
		return keyInfo{}, unsupported("the curve %s", j.Curve)
	}
	if r.err != nil {
		return keyInfo{}, r.err
	}
	public, err := importPoint(kind, point)
	if err != nil || j.D == "" {
		return public, err
	}
	private, err := importScalar(kind, r.bytes(j.D))
	if err == nil && (r.err != nil || !private.Handle.equal(public.Handle)) {
		err = errors.New("its private and public members don't belong together")
	}
	return private, err
}

func exportJWK(k *key) (jwk, error) {
	info, err := k.publicHalf()
	if err != nil {
		return jwk{}, err
	}
	if info.Kind == "rsa" {
		return exportRSA(k)
	}
	encode := base64.RawURLEncoding.EncodeToString
	point, err := k.point()
	if err != nil {
		return jwk{}, err
	}
	j := jwk{Type: "OKP", Curve: "X25519", X: encode(point)}
	switch info.Kind {
	case "ed25519":
		j.Curve = "Ed25519"
	case "ec":
		middle := 1 + len(point)/2
		j = jwk{Type: "EC", Curve: info.Curve, X: encode(point[1:middle]), Y: encode(point[middle:])}
	}
	if k.private == nil {
		return j, nil
	}
	scalar, err := k.scalar()
	j.D = encode(scalar)
	return j, err
}

func exportRSA(k *key) (jwk, error) {
	encode := func(n *big.Int) string { return base64.RawURLEncoding.EncodeToString(n.Bytes()) }
	public := k.public.(*rsa.PublicKey)
	j := jwk{Type: "RSA", N: encode(public.N), E: encode(big.NewInt(int64(public.E)))}
	private, ok := k.private.(*rsa.PrivateKey)
	if !ok {
		return j, nil
	}
	if len(private.Primes) != 2 {
		return j, unsupported("JWKs of RSA keys that have more than two primes")
	}
	j.D, j.P, j.Q = encode(private.D), encode(private.Primes[0]), encode(private.Primes[1])
	j.DP, j.DQ, j.QI = encode(private.Precomputed.Dp), encode(private.Precomputed.Dq), encode(private.Precomputed.Qinv)
	return j, nil
}
