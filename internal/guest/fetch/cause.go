package fetch

import (
	"crypto/x509"
	"errors"
	"io"
	"net"
	"syscall"
)

// A cause says why an exchange failed. Its code is Node's, which scripts test for.
type cause struct {
	Message string `json:"message"`
	Code    string `json:"code,omitempty"`
}

func explain(err error) cause {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		code := "EAI_AGAIN"
		if dns.IsNotFound {
			code = "ENOTFOUND"
		}
		return cause{"lookup " + dns.Name + ": " + dns.Err, code}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return cause{"the server closed the connection early", "UND_ERR_SOCKET"}
	}
	return cause{err.Error(), codeOf(err)}
}

func codeOf(err error) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "UNABLE_TO_VERIFY_LEAF_SIGNATURE"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "ERR_TLS_CERT_ALTNAME_INVALID"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "CERT_HAS_EXPIRED"
	}
	for known, code := range systemCodes {
		if errors.Is(err, known) {
			return code
		}
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return map[syscall.Errno]string{
		syscall.EACCES:        "EACCES",
		syscall.EADDRNOTAVAIL: "EADDRNOTAVAIL",
		syscall.ECONNREFUSED:  "ECONNREFUSED",
		syscall.ECONNRESET:    "ECONNRESET",
		syscall.EHOSTUNREACH:  "EHOSTUNREACH",
		syscall.EMFILE:        "EMFILE",
		syscall.ENETUNREACH:   "ENETUNREACH",
		syscall.EPERM:         "EPERM",
		syscall.EPIPE:         "EPIPE",
		syscall.ETIMEDOUT:     "ETIMEDOUT",
	}[errno]
}
