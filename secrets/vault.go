package secrets

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"runtime"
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
	Auth      string `json:"auth" validate:"omitempty,oneof=token approle kubernetes"`
	// AuthMount is where the method is enabled, if not under its own name.
	AuthMount string `json:"auth_mount"`
	// Role and JWTFile are for Kubernetes.
	Role    string `json:"role"`
	JWTFile string `json:"jwt_file"`
	// TokenFile is read at each log-in, so Vault Agent can rewrite it.
	TokenFile    string `json:"token_file"`
	RoleID       string `json:"role_id"`
	SecretIDFile string `json:"secret_id_file"`
}

// Vault is the Source for vault: references, in KV engines and dynamic ones. It
// keeps no value, so a rotated one is used at once.
type Vault struct {
	Config VaultConfig

	mu     sync.Mutex
	client *api.Client
	// stopRenewing ends the renewal of the client's token.
	stopRenewing func()
}

var errNotInVault = fmt.Errorf("%w in Vault; check the mount, path and field, or store it with claw secret set", ErrNotFound)

// Get reads one field. A dynamic secret needs Lend.
func (v *Vault) Get(ctx context.Context, ref Ref) (string, error) {
	lease, err := v.Lend(ctx, ref.Path)
	if err != nil {
		return "", err
	}
	return lease.field(ref.Field)
}

// Lend reads the latest version of a path.
func (v *Vault) Lend(ctx context.Context, path string) (lease Lease, err error) {
	err = v.do(ctx, func(client *api.Client) error {
		at, err := locate(ctx, client, path)
		if err != nil {
			return err
		}
		secret, data, err := at.read(ctx, client)
		if lease.Fields = texts(data); err == nil && secret != nil && secret.LeaseID != "" {
			lease.Revoke = func(ctx context.Context) error {
				return v.do(ctx, func(client *api.Client) error { return client.Sys().RevokeWithContext(ctx, secret.LeaseID) })
			}
		}
		return err
	})
	return lease, err
}

func texts(data map[string]any) map[string]string {
	fields := map[string]string{}
	for name, value := range data {
		if text, isText := value.(string); isText {
			fields[name] = text
		} else if text, err := json.Marshal(value); err == nil && value != nil {
			fields[name] = string(text)
		}
	}
	return fields
}

// A location is where the API has a secret.
type location struct {
	path         string
	isKV, isKVv2 bool
}

// locate asks for a path's engine, as Vault's own CLI does. Any token that may use the engine may ask.
func locate(ctx context.Context, client *api.Client, path string) (location, error) {
	mount, err := client.Logical().ReadWithContext(ctx, "sys/internal/ui/mounts/"+path)
	if err != nil || mount == nil {
		return location{}, cmp.Or(err, errNotInVault)
	}
	options, _ := mount.Data["options"].(map[string]any)
	if prefix, _ := mount.Data["path"].(string); mount.Data["type"] == "kv" && options["version"] == "2" {
		return location{prefix + "data/" + strings.TrimPrefix(path, prefix), true, true}, nil
	}
	return location{path: path, isKV: mount.Data["type"] == "kv" || mount.Data["type"] == "generic"}, nil
}

// read gives no fields for a secret that is missing or deleted.
func (at location) read(ctx context.Context, client *api.Client) (secret *api.Secret, fields map[string]any, err error) {
	if secret, err = client.Logical().ReadWithContext(ctx, at.path); err != nil || secret == nil {
		return nil, nil, err
	} else if at.isKVv2 {
		fields, _ = secret.Data["data"].(map[string]any)
		return secret, fields, nil
	}
	return secret, secret.Data, nil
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
			return errNotInVault
		}
		delete(data, ref.Field)
		return nil
	})
}

func (v *Vault) update(ctx context.Context, ref Ref, change func(data map[string]any) error) error {
	return v.do(ctx, func(client *api.Client) error {
		at, err := locate(ctx, client, ref.Path)
		if err != nil || !at.isKV {
			return cmp.Or(err, errors.New("its engine makes its own values; only a KV engine stores one"))
		}
		old, fields, err := at.read(ctx, client)
		data := map[string]any{}
		if maps.Copy(data, fields); err != nil {
			return err
		} else if err := change(data); err != nil {
			return err
		}
		if at.isKVv2 {
			var version any = 0
			if old != nil {
				metadata, _ := old.Data["metadata"].(map[string]any)
				version = metadata["version"]
			}
			data = map[string]any{"data": data, "options": map[string]any{"cas": version}}
		} else if len(data) == 0 { // version 1 stores no empty secret
			_, err = client.Logical().DeleteWithContext(ctx, at.path)
			return err
		}
		_, err = client.Logical().WriteWithContext(ctx, at.path, data)
		return err
	})
}

// do runs one operation, and once more after a fresh log-in if the token has
// lapsed.
func (v *Vault) do(ctx context.Context, operation func(*api.Client) error) error {
	for fresh := false; ; fresh = true {
		client, err := v.connect(ctx, fresh)
		if err != nil {
			return v.explain(err)
		}
		err = operation(client)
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
	v.keepRenewing(client)
	return client, nil
}

// keepRenewing renews a token until Vault will no more, or v is no longer used.
// The next refusal then brings a fresh log-in.
func (v *Vault) keepRenewing(client *api.Client) {
	if v.stopRenewing != nil {
		v.stopRenewing()
	}
	ctx, stop := context.WithCancel(context.Background())
	v.stopRenewing = stop
	runtime.AddCleanup(v, func(stop context.CancelFunc) { stop() }, stop)
	go func() {
		for pause := time.Duration(0); ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			reply, err := client.Auth().Token().RenewSelfWithContext(ctx, 0)
			if refusal, ok := errors.AsType[*api.ResponseError](err); ok && refusal.StatusCode < http.StatusInternalServerError && refusal.StatusCode != http.StatusTooManyRequests {
				return
			}
			pause = vaultTimeout // while Vault is out of reach
			if life, _ := reply.TokenTTL(); life > 0 {
				pause = life / 2
			}
		}
	}()
}

func (v *Vault) logIn(ctx context.Context, client *api.Client) (token string, err error) {
	fields := map[string]any{}
	switch v.Config.Auth {
	case "approle":
		if fields["role_id"] = cmp.Or(v.Config.RoleID, os.Getenv("VAULT_ROLE_ID")); fields["role_id"] == "" {
			return "", errors.New("AppRole needs a role; set vault.role_id in claw.yaml, or VAULT_ROLE_ID")
		}
		fields["secret_id"], err = credential(v.Config.SecretIDFile, "vault.secret_id_file", "VAULT_SECRET_ID")
	case "kubernetes":
		if fields["role"] = v.Config.Role; v.Config.Role == "" {
			return "", errors.New("a Kubernetes log-in needs a role; set vault.role in claw.yaml")
		}
		fields["jwt"], err = credential(cmp.Or(v.Config.JWTFile, "/var/run/secrets/kubernetes.io/serviceaccount/token"), "vault.jwt_file", "the file's content")
	default:
		return credential(v.Config.TokenFile, "vault.token_file", "VAULT_TOKEN")
	}
	if err != nil {
		return "", err
	}
	reply, err := client.Logical().WriteWithContext(ctx, "auth/"+cmp.Or(v.Config.AuthMount, v.Config.Auth)+"/login", fields)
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
	return "", fmt.Errorf("a credential is missing; set %s, or %s in claw.yaml", variable, key)
}

// explain turns the client's many-line errors into a cause and a remedy.
func (v *Vault) explain(err error) error {
	if response, ok := errors.AsType[*api.ResponseError](err); ok {
		cause := strings.Join(strings.Fields(strings.Join(response.Errors, ", ")), " ")
		switch {
		case strings.Contains(cause, "sealed"):
			return fmt.Errorf("the Vault at %s is sealed; unseal it with: vault operator unseal", v.address())
		case response.StatusCode == http.StatusForbidden:
			return errors.New("the Vault refused access; check the mount's name, that claw's token is valid, and that its policy covers this path")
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
