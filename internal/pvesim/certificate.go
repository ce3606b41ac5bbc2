package pvesim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// identity is the cluster's own CA and the certificate that it gave each node. It is made on first use.
type identity struct {
	ca      []byte
	configs map[*node]*tls.Config
}

// CA returns, as PEM, the certificate that signed the nodes' certificates. They are valid for each node's name,
// for loopback, and for the host of a [Cluster.Listen] that came first.
func (c *Cluster) CA() []byte { return c.sockets.identity().ca }

// Fingerprint returns the SHA-256 of the first node's certificate, as Proxmox shows it.
func (c *Cluster) Fingerprint() string {
	return fingerprint(c.sockets.identity().configs[c.w.nodes[0]].Certificates[0].Certificate[0])
}

func (c *Cluster) makeIdentity() identity {
	// The span takes in the year 2000, where the clock of testing/synctest starts.
	from, until := time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Simulated Proxmox VE cluster"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	caKey := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	authority = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, authority, authority,
		caKey.Public(), caKey))))
	id := identity{
		ca: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Raw}), configs: map[*node]*tls.Config{},
	}
	for _, n := range c.w.nodes {
		leaf := &x509.Certificate{
			Subject: pkix.Name{CommonName: n.Name}, NotBefore: from, NotAfter: until,
			DNSNames: []string{n.Name, "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		if ip := net.ParseIP(c.sockets.host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else if c.sockets.host != "" {
			leaf.DNSNames = append(leaf.DNSNames, c.sockets.host)
		}
		key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		der := must(x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), caKey))
		id.configs[n] = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
		c.w.enter()
		n.certificate = der
		c.w.leave()
	}
	return id
}

// must is for calls that fail only on a wrong template or curve, and those are fixed here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
