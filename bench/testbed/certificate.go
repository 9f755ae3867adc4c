package testbed

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"time"
)

const certificateLife = 30 * 24 * time.Hour

// TLS returns what a client needs to trust the cluster, or nil for plain text.
func (c *Cluster) TLS() *tls.Config { return c.trust }

// CertificateFile names the PEM file of the cluster's certificate, or is empty for plain text.
func (c *Cluster) CertificateFile() string {
	if c.trust == nil {
		return ""
	}
	return filepath.Join(c.dir, "cert.pem")
}

func (c *Cluster) keyFile() string { return filepath.Join(c.dir, "key.pem") }

// certify makes one self-signed certificate for the addresses that the processes have now.
func (c *Cluster) certify() error {
	template := &x509.Certificate{NotAfter: time.Now().Add(certificateLife)}
	for _, p := range c.Processes() {
		template.IPAddresses = append(template.IPAddresses, netip.MustParseAddrPort(p.Addr()).Addr().AsSlice())
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	c.trust.RootCAs.AppendCertsFromPEM(certificate)
	return errors.Join(signErr, keyErr,
		os.WriteFile(c.CertificateFile(), certificate, 0o600),
		os.WriteFile(c.keyFile(), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
