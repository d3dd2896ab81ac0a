package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"

	"claw/gateway/config"
)

// Web says how the gateway is reached over HTTP.
type Web struct {
	Address string
	// Cert and Key are files in PEM. BehindProxy says that something else does the TLS.
	Cert, Key   string
	BehindProxy bool
}

// ErrPlain is the refusal to send tokens and calls over a network unencrypted.
var ErrPlain = errors.New("plain HTTP is served on loopback only; add --tls-cert and --tls-key, or --behind-proxy if a proxy does the TLS")

// A Listener is a Web that has been opened.
type Listener struct {
	net.Listener
	Web
	tls *tls.Config
}

// Listen checks the address that it has got, whatever name it was given.
func (w Web) Listen() (*Listener, error) {
	l := &Listener{Web: w}
	if w.Cert != "" {
		c := &certificate{Web: w}
		if _, err := c.current(nil); err != nil {
			return nil, fmt.Errorf("%w; give --tls-cert and --tls-key a certificate and its key, in PEM", err)
		}
		l.tls = &tls.Config{GetCertificate: c.current, MinVersion: tls.VersionTLS12}
	}
	var err error
	if l.Listener, err = net.Listen("tcp", w.Address); err != nil {
		return nil, fmt.Errorf("%w; give --listen a free address, such as %s", err, config.DefaultListen)
	}
	if address, _ := l.Addr().(*net.TCPAddr); !address.IP.IsLoopback() && !l.secured() {
		return nil, errors.Join(ErrPlain, l.Close())
	}
	return l, nil
}

func (w Web) secured() bool { return w.Cert != "" || w.BehindProxy }

// URL reaches the listener from this machine.
func (l *Listener) URL() string {
	host, port, _ := net.SplitHostPort(l.Addr().String()) // a TCP address
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return map[bool]string{false: "http://", true: "https://"}[l.tls != nil] + net.JoinHostPort(host, port)
}

// A certificate is read again when its files change. Until both are good, the old one serves.
type certificate struct {
	Web
	mu    sync.Mutex
	stamp config.Stamp
	last  *tls.Certificate
}

func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last == nil || c.stamp.Changed() {
		stamp := config.NewStamp([]string{c.Cert, c.Key}, nil)
		if pair, err := tls.LoadX509KeyPair(c.Cert, c.Key); err == nil {
			c.stamp, c.last = stamp, &pair
		} else if c.last == nil {
			return nil, err
		}
	}
	return c.last, nil
}
