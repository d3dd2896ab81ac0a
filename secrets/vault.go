package secrets

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/vault/api"
)

const vaultTimeout = 5 * time.Second

// VaultConfig is the vault block of claw.yaml. What it leaves out comes from
// Vault's usual environment variables.
type VaultConfig struct {
	Address   string `json:"address" validate:"omitempty,http_url"`
	Namespace string `json:"namespace"`
	CACert    string `json:"ca_cert"`
	Auth      string `json:"auth" validate:"omitempty,oneof=token approle"`
	// TokenFile is read at each log-in, so Vault Agent can rewrite it.
	TokenFile    string `json:"token_file"`
	RoleID       string `json:"role_id"`
	SecretIDFile string `json:"secret_id_file"`
}

// Vault is the Source for vault: references, in KV version 2.
type Vault struct {
	Config VaultConfig

	mu     sync.Mutex
	client *api.Client
}

// Get reads one field of the latest version.
func (v *Vault) Get(ctx context.Context, ref Ref) (value string, err error) {
	err = v.do(ctx, ref, func(kv *api.KVv2, path string) error {
		secret, err := kv.Get(ctx, path)
		if err != nil {
			return err
		}
		switch field := secret.Data[ref.Field].(type) { // Data is nil for a deleted secret
		case nil:
			return api.ErrSecretNotFound
		case string:
			value = field
		default:
			text, err := json.Marshal(field)
			value = string(text)
			return err
		}
		return nil
	})
	return value, err
}

// Set writes one field and keeps the secret's others.
func (v *Vault) Set(ctx context.Context, ref Ref, value string) error {
	return v.update(ctx, ref, func(data map[string]any) error {
		data[ref.Field] = value
		return nil
	})
}

// Remove drops one field from the latest version.
func (v *Vault) Remove(ctx context.Context, ref Ref) error {
	return v.update(ctx, ref, func(data map[string]any) error {
		if data[ref.Field] == nil {
			return api.ErrSecretNotFound
		}
		delete(data, ref.Field)
		return nil
	})
}

func (v *Vault) update(ctx context.Context, ref Ref, change func(data map[string]any) error) error {
	return v.do(ctx, ref, func(kv *api.KVv2, path string) error {
		data, version := map[string]any{}, 0
		if old, err := kv.Get(ctx, path); err == nil {
			if version = old.VersionMetadata.Version; old.Data != nil {
				data = old.Data
			}
		} else if !errors.Is(err, api.ErrSecretNotFound) {
			return err
		}
		if err := change(data); err != nil {
			return err
		}
		_, err := kv.Put(ctx, path, data, api.WithCheckAndSet(version))
		return err
	})
}

// do runs one operation, and once more after a fresh log-in if the token has
// lapsed.
func (v *Vault) do(ctx context.Context, ref Ref, operation func(kv *api.KVv2, path string) error) error {
	mount, path, _ := strings.Cut(ref.Path, "/")
	for fresh := false; ; fresh = true {
		client, err := v.connect(ctx, fresh)
		if err != nil {
			return v.explain(err)
		}
		err = operation(client.KVv2(mount), path)
		if response, ok := errors.AsType[*api.ResponseError](err); !ok || response.StatusCode != http.StatusForbidden || fresh {
			return v.explain(err)
		}
	}
}

func (v *Vault) address() string { return cmp.Or(v.Config.Address, os.Getenv("VAULT_ADDR")) }

func (v *Vault) connect(ctx context.Context, fresh bool) (*api.Client, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.client != nil && !fresh {
		return v.client, nil
	}
	if v.address() == "" {
		return nil, errors.New("no Vault is configured; set vault.address in claw.yaml, or VAULT_ADDR")
	}
	// With a transport of our own, VAULT_SKIP_VERIFY and VAULT_AGENT_ADDR have no say.
	config := &api.Config{Address: v.address(), Timeout: vaultTimeout, HttpClient: &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{}, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if file := cmp.Or(v.Config.CACert, os.Getenv("VAULT_CACERT")); file != "" {
		if err := config.ConfigureTLS(&api.TLSConfig{CACert: file}); err != nil {
			return nil, fmt.Errorf("%w; check vault.ca_cert", err)
		}
	}
	client, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	client.SetHeaders(http.Header{api.RequestHeaderName: {"true"}})
	client.ClearToken()
	if namespace := cmp.Or(v.Config.Namespace, os.Getenv("VAULT_NAMESPACE")); namespace != "" {
		client.SetNamespace(namespace)
	}
	token, err := v.logIn(ctx, client)
	if err != nil {
		return nil, err
	}
	client.SetToken(token)
	v.client = client
	return client, nil
}

func (v *Vault) logIn(ctx context.Context, client *api.Client) (string, error) {
	if v.Config.Auth != "approle" {
		return credential(v.Config.TokenFile, "vault.token_file", "VAULT_TOKEN")
	}
	roleID := cmp.Or(v.Config.RoleID, os.Getenv("VAULT_ROLE_ID"))
	if roleID == "" {
		return "", errors.New("AppRole needs a role; set vault.role_id in claw.yaml, or VAULT_ROLE_ID")
	}
	secretID, err := credential(v.Config.SecretIDFile, "vault.secret_id_file", "VAULT_SECRET_ID")
	if err != nil {
		return "", err
	}
	reply, err := client.Logical().WriteWithContext(ctx, "auth/approle/login", map[string]any{"role_id": roleID, "secret_id": secretID})
	if err != nil {
		return "", err
	}
	return reply.TokenID()
}

// credential reads a file if one is named, and otherwise a variable.
func credential(file, key, variable string) (string, error) {
	text := []byte(os.Getenv(variable))
	if file != "" {
		var err error
		if text, err = os.ReadFile(file); err != nil {
			return "", fmt.Errorf("%w; check %s in claw.yaml", err, key)
		}
	}
	if value := strings.TrimSpace(string(text)); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("claw cannot log in to Vault; set %s, or %s in claw.yaml", variable, key)
}

// explain turns the client's many-line errors into a cause and a remedy.
func (v *Vault) explain(err error) error {
	if errors.Is(err, api.ErrSecretNotFound) {
		return fmt.Errorf("%w in Vault; check the KV v2 mount, path and field, or store it with claw secret set", ErrNotFound)
	}
	if response, ok := errors.AsType[*api.ResponseError](err); ok {
		cause := strings.Join(strings.Fields(strings.Join(response.Errors, ", ")), " ")
		switch {
		case strings.Contains(cause, "sealed"):
			return fmt.Errorf("the Vault at %s is sealed; unseal it with: vault operator unseal", v.address())
		case response.StatusCode == http.StatusForbidden:
			return errors.New("the Vault refused access; check that claw's token is valid and that its policy covers this path")
		}
		return fmt.Errorf("the Vault answered %d (%.200s); check the vault block of claw.yaml and the server's log", response.StatusCode, cause)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	} else if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("the Vault at %s cannot be reached (%w); start it, or correct vault.address or VAULT_ADDR", v.address(), err)
}
