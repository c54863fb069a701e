package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// ErrDenied says that a registry wants a login, or refuses the user's. Many say so of a name that they lack, too.
var ErrDenied = errors.New("access denied")

// explain words a request's failure for a user: its cause, and its cure. It leaves addresses out, since one that a
// registry has redirected to is signed, and as good as a login.
func (r *repository) explain(err error) error {
	host := r.name.Registry
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if address, bad := url.Parse(failed.URL); bad == nil {
			host = printable(address.Host)
		}
		err = failed.Err
	}
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return r.explainAnswer(answer)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreachable := errors.AsType[*net.OpError](err)
	cause := printable(err.Error())
	switch {
	case errors.Is(err, errdef.ErrNotFound):
		return fmt.Errorf("%w at %s; check the name and its tag", images.ErrMissing, host)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return fmt.Errorf("%w by %s; %s", ErrDenied, host, r.login.refusal())
	case untrusted:
		dirs := certificateDirs(r.name.Registry)
		return fmt.Errorf("%s is not trusted (%s); if it has an authority of its own, save that as %s/ca.crt", host, cause, dirs[len(dirs)-1])
	case speaksNoTLS(err), errors.Is(err, errPlain):
		return fmt.Errorf("%s does not use HTTPS, and %w", host, errPlain)
	case errors.Is(err, errCut), errors.Is(err, errStalled):
		return fmt.Errorf("%s, also on %d retries; pull again to go on from the layers that are complete", cause, r.patience.retries)
	case unreachable:
		return fmt.Errorf("cannot reach %s (%s); check the network and HTTPS_PROXY, or bring the image as a file to `hutch image load`", host, cause)
	}
	return errors.New(cause)
}

func (r *repository) explainAnswer(answer *errcode.ErrorResponse) error {
	host := r.name.Registry
	said := strings.TrimSpace(fmt.Sprintf("%d %s", answer.StatusCode, http.StatusText(answer.StatusCode)))
	if len(answer.Errors) > 0 && answer.Errors[0].Message != "" {
		said += ": " + printable(answer.Errors[0].Message)
	}
	switch answer.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w by %s (%s); %s", ErrDenied, host, said, r.login.refusal())
	case http.StatusTooManyRequests:
		return fmt.Errorf("%s limits how often you may pull (%s); try later, or log in for a higher limit", host, said)
	}
	return fmt.Errorf("%s answered %s", host, said)
}

// explainPart is for a request for something that a manifest names, whose absence is not the image's.
func (r *repository) explainPart(part digest.Digest, err error) error {
	if errors.Is(err, errdef.ErrNotFound) {
		return fmt.Errorf("%s lacks %s, which is part of the image; push the image again", r.name.Registry, part)
	}
	return r.explain(err)
}

// printable makes one short line of what may be a registry's words.
func printable(text string) string {
	return advice.Visible(strings.Join(strings.Fields(advice.Clip(text, 300)), " "))
}
