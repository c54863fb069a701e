package crypto

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// certificateInfo is a certificate as JavaScript gets it. Its texts are as OpenSSL prints them.
type certificateInfo struct {
	Handle       *x509.Certificate `json:"handle"`
	Raw          []byte            `json:"raw"`
	PEM          string            `json:"pem"`
	Subject      string            `json:"subject,omitempty"`
	Issuer       string            `json:"issuer,omitempty"`
	CommonName   string            `json:"commonName"`
	SerialNumber string            `json:"serialNumber"`
	ValidFrom    string            `json:"validFrom"`
	ValidTo      string            `json:"validTo"`
	NotBefore    int64             `json:"notBefore"` // in milliseconds since 1970
	NotAfter     int64             `json:"notAfter"`
	CA           bool              `json:"ca"`
	Usages       []string          `json:"usages,omitempty"`
	AltNames     []generalName     `json:"altNames,omitempty"`
	Access       []generalName     `json:"access,omitempty"`
}

// A generalName has a kind, such as DNS. One that can't be shown has no kind.
type generalName struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
}

// parseCertificate takes PEM or DER.
func parseCertificate(data []byte) (certificateInfo, error) {
	der := bytes.Clone(data)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == labelCertificate {
			der = block.Bytes
			break
		}
	}
	c, err := x509.ParseCertificate(der)
	if err != nil {
		return certificateInfo{}, failure("ERR_OSSL_PEM_NO_START_LINE", "the certificate can't be read: %v", err)
	}
	const timeLayout = "Jan _2 15:04:05 2006 GMT"
	info := certificateInfo{
		Handle:       c,
		Raw:          c.Raw,
		PEM:          string(pem.EncodeToMemory(&pem.Block{Type: labelCertificate, Bytes: c.Raw})),
		Subject:      showName(c.RawSubject),
		Issuer:       showName(c.RawIssuer),
		CommonName:   c.Subject.CommonName,
		SerialNumber: "0",
		ValidFrom:    c.NotBefore.UTC().Format(timeLayout),
		ValidTo:      c.NotAfter.UTC().Format(timeLayout),
		NotBefore:    c.NotBefore.UnixMilli(),
		NotAfter:     c.NotAfter.UnixMilli(),
		CA:           c.IsCA && maySignCertificates(c),
	}
	if c.SerialNumber.Sign() != 0 {
		info.SerialNumber = fmt.Sprintf("%X", c.SerialNumber.Bytes())
	}
	for _, extension := range c.Extensions {
		info.add(extension)
	}
	return info, nil
}

// add reads an extension again, for what package x509 drops: the order of the entries, and some of their kinds.
// What doesn't parse is left out, as it is by OpenSSL.
func (info *certificateInfo) add(extension pkix.Extension) {
	switch extension.Id.String() {
	case "2.5.29.17":
		var names []asn1.RawValue
		_, _ = asn1.Unmarshal(extension.Value, &names)
		for _, name := range names {
			info.AltNames = append(info.AltNames, readGeneralName(name))
		}
	case "2.5.29.37":
		var usages []asn1.ObjectIdentifier
		_, _ = asn1.Unmarshal(extension.Value, &usages)
		for _, usage := range usages {
			info.Usages = append(info.Usages, usage.String())
		}
	case "1.3.6.1.5.5.7.1.1":
		var descriptions []struct {
			Method   asn1.ObjectIdentifier
			Location asn1.RawValue
		}
		_, _ = asn1.Unmarshal(extension.Value, &descriptions)
		for _, description := range descriptions {
			name := readGeneralName(description.Location)
			if name.Kind != "" {
				name.Kind = shortName(description.Method) + " - " + name.Kind
			}
			info.Access = append(info.Access, name)
		}
	}
}

// readGeneralName goes by the tags of RFC 5280, section 4.2.1.6.
func readGeneralName(name asn1.RawValue) generalName {
	switch data := name.Bytes; {
	case name.Tag == 1:
		return generalName{"email", string(data)}
	case name.Tag == 2:
		return generalName{"DNS", string(data)}
	case name.Tag == 6:
		return generalName{"URI", string(data)}
	case name.Tag == 7 && len(data) == net.IPv4len:
		return generalName{"IP Address", net.IP(data).String()}
	case name.Tag == 7 && len(data) == net.IPv6len:
		var groups []string
		for group := range slices.Chunk(data, 2) {
			groups = append(groups, fmt.Sprintf("%X", int(group[0])<<8|int(group[1])))
		}
		return generalName{"IP Address", strings.Join(groups, ":")}
	}
	return generalName{}
}

// showName gives a line to each part of a distinguished name.
func showName(der []byte) string {
	var parts pkix.RDNSequence
	_, _ = asn1.Unmarshal(der, &parts) // package x509 has parsed it once
	var lines []string
	for _, part := range parts {
		var attributes []string
		for _, attribute := range part {
			attributes = append(attributes, shortName(attribute.Type)+"="+escapeValue(fmt.Sprint(attribute.Value)))
		}
		lines = append(lines, strings.Join(attributes, " + "))
	}
	return strings.Join(lines, "\n")
}

// escapeValue follows RFC 2253, and escapes control characters too, so that a value can't pass for another line.
func escapeValue(value string) string {
	var out strings.Builder
	for i, r := range value {
		switch {
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&out, `\%02X`, r)
			continue
		case strings.ContainsRune(`,+"\<>;`, r), r == '#' && i == 0, r == ' ' && (i == 0 || i == len(value)-1):
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

var shortNames = [...]struct{ oid, name string }{
	{"2.5.4.3", "CN"}, {"2.5.4.4", "SN"}, {"2.5.4.5", "serialNumber"}, {"2.5.4.6", "C"}, {"2.5.4.7", "L"}, {"2.5.4.8", "ST"},
	{"2.5.4.9", "street"}, {"2.5.4.10", "O"}, {"2.5.4.11", "OU"}, {"2.5.4.12", "title"}, {"2.5.4.13", "description"},
	{"2.5.4.15", "businessCategory"}, {"2.5.4.17", "postalCode"}, {"2.5.4.41", "name"}, {"2.5.4.42", "GN"}, {"2.5.4.43", "initials"},
	{"2.5.4.46", "dnQualifier"}, {"2.5.4.65", "pseudonym"}, {"2.5.4.97", "organizationIdentifier"},
	{"1.2.840.113549.1.9.1", "emailAddress"}, {"0.9.2342.19200300.100.1.1", "UID"}, {"0.9.2342.19200300.100.1.25", "DC"},
	{"1.3.6.1.4.1.311.60.2.1.1", "jurisdictionL"}, {"1.3.6.1.4.1.311.60.2.1.2", "jurisdictionST"},
	{"1.3.6.1.4.1.311.60.2.1.3", "jurisdictionC"}, {"1.3.6.1.5.5.7.48.1", "OCSP"}, {"1.3.6.1.5.5.7.48.2", "CA Issuers"},
}

func shortName(oid asn1.ObjectIdentifier) string {
	dotted := oid.String()
	for _, known := range shortNames {
		if known.oid == dotted {
			return known.name
		}
	}
	return dotted
}

func certificateKey(c *x509.Certificate) (keyInfo, error) {
	return parseKey(c.RawSubjectPublicKeyInfo, keyEncoding{Format: "der", Type: "spki"})
}

func isSignedBy(c *x509.Certificate, k *key) (bool, error) {
	if c.SignatureAlgorithm == x509.UnknownSignatureAlgorithm || c.SignatureAlgorithm == x509.MD5WithRSA {
		return false, unsupported("the algorithm that signed this certificate")
	}
	signer := x509.Certificate{PublicKey: k.public}
	return signer.CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature) == nil, nil
}

// isIssuedBy goes by names and identifiers, and checks no signature.
func isIssuedBy(c, issuer *x509.Certificate) bool {
	sameKey := c.AuthorityKeyId == nil || issuer.SubjectKeyId == nil || bytes.Equal(c.AuthorityKeyId, issuer.SubjectKeyId)
	return sameKey && maySignCertificates(issuer) && strings.EqualFold(showName(c.RawIssuer), showName(issuer.RawSubject))
}

func maySignCertificates(c *x509.Certificate) bool {
	return c.KeyUsage == 0 || c.KeyUsage&x509.KeyUsageCertSign != 0
}

func hasAddress(c *x509.Certificate, text string) (bool, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return false, typeError("ERR_INVALID_ARG_VALUE", "Invalid IP")
	}
	return slices.ContainsFunc(c.IPAddresses, func(ip net.IP) bool { return bytes.Equal(ip, address.AsSlice()) }), nil
}
