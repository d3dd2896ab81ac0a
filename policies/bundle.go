package policies

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/bundle"

	"claw/policies/call"
)

// MaxBundleBytes bounds a bundle, and each file in it.
const MaxBundleBytes = 32 << 20

// keyID is the name of the one key that signs and verifies.
const keyID = "default"

// A Bundle is a policy that came as a signed OPA bundle.
type Bundle struct {
	Revision string
	// Created and Settings are in the manifest's metadata, under claw. Settings are keys of claw.yaml.
	Created  time.Time       `json:"created"`
	Settings json.RawMessage `json:"settings"`

	modules []source
	data    call.Args
}

func algorithmOf(key crypto.PublicKey) (string, error) {
	switch key := key.(type) {
	case ed25519.PublicKey:
		return "EdDSA", nil
	case *rsa.PublicKey:
		return "RS256", nil
	case *ecdsa.PublicKey:
		return map[int]string{256: "ES256", 384: "ES384", 521: "ES512"}[key.Params().BitSize], nil
	}
	return "", errors.New("the key is not Ed25519, ECDSA or RSA")
}

// WriteBundle packs the user's Rego and data with some settings, and signs them with a private key in PEM.
func (e *Engine) WriteBundle(privateKey, revision string, settings json.RawMessage) ([]byte, error) {
	parsed, err := bundle.NewSigningConfig(privateKey, "RS256", "").GetPrivateKey() // that reads any kind
	signer, ok := parsed.(crypto.Signer)
	if err != nil || !ok {
		return nil, errors.New("that is no private key in PEM without a passphrase; make one with: openssl genpkey -algorithm ed25519 -out bundle.pem")
	}
	algorithm, err := algorithmOf(signer.Public())
	if err != nil {
		return nil, err
	}
	b := bundle.Bundle{Data: e.sources.Data, Manifest: bundle.Manifest{
		Revision: revision, Metadata: map[string]any{"claw": map[string]any{"created": time.Now().UTC(), "settings": settings}},
	}}
	b.Manifest.Init()
	b.Manifest.SetRegoVersion(ast.RegoV1)
	for _, m := range e.sources.portable() {
		if name := "/" + strings.TrimSuffix(m.File, path.Ext(m.File)) + ".rego"; !m.Builtin && m.location == "" {
			b.Modules = append(b.Modules, bundle.ModuleFile{URL: name, Path: name, Raw: []byte(m.Text)})
		}
	}
	if err := b.GenerateSignature(bundle.NewSigningConfig(privateKey, algorithm, ""), keyID, false); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	err = bundle.NewWriter(&packed).DisableFormat(true).Write(b)
	return packed.Bytes(), err
}

// ReadBundle refuses one that a public key in PEM has not signed.
func ReadBundle(packed, publicKey []byte) (*Bundle, error) {
	block, _ := pem.Decode(publicKey)
	if block == nil {
		block = &pem.Block{}
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, errors.New("bundle.key is no public key in PEM; make it with: openssl pkey -in bundle.pem -pubout")
	}
	algorithm, err := algorithmOf(key)
	if err != nil {
		return nil, err
	}
	keys := map[string]*bundle.KeyConfig{keyID: {Key: string(pem.EncodeToMemory(block)), Algorithm: algorithm}}
	read, err := bundle.NewReader(bytes.NewReader(packed)).WithSizeLimitBytes(MaxBundleBytes).WithCapabilities(capabilities()).
		WithBundleVerificationConfig(bundle.NewVerificationConfig(keys, keyID, "", nil)).Read()
	if err != nil {
		return nil, fmt.Errorf("it is no bundle that bundle.key has signed (%s)", strings.Join(strings.Fields(err.Error()), " "))
	}
	b := &Bundle{data: read.Data}
	if text, err := json.Marshal(read.Manifest.Metadata["claw"]); err != nil || json.Unmarshal(text, b) != nil {
		return nil, errors.New("its metadata under claw is malformed")
	}
	b.Revision = read.Manifest.Revision
	for _, m := range read.Modules {
		if !IsRegoTest(m.Path) {
			b.modules = append(b.modules, source{File: path.Join("bundle", m.Path), Text: string(m.Raw)})
		}
	}
	return b, nil
}
