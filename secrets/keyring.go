package secrets

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/99designs/keyring"

	"claw/secrets/nodbus"
)

// keyringTimeout leaves a person time to answer the desktop's unlock prompt.
const keyringTimeout = 20 * time.Second

// This package imports the keyring library, so its init has run by now.
func init() { nodbus.Restore() }

// Keyring is the Source for keyring: references. Each operation runs in a child
// process, which can be ended when the keyring does not answer.
type Keyring struct {
	// Owner is the path of the configuration. No other one sees its entries.
	Owner string
	// With a password, from PasswordFile or the environment, it is encrypted files in Dir.
	Dir, PasswordFile string
}

const passwordVariable = "CLAW_KEYRING_PASSWORD" //nolint:gosec // only its name

type keyringRequest struct {
	Operation, Key string
	Value          []byte
	Dir, Password  string
}

type keyringReply struct {
	Value    []byte
	Keys     []string
	NotFound bool
	Error    string
}

// Get reads an entry.
func (k Keyring) Get(ctx context.Context, ref Ref) (string, error) {
	reply, err := k.ask(ctx, "get", ref.Path, "")
	return string(reply.Value), err
}

// Set writes an entry.
func (k Keyring) Set(ctx context.Context, ref Ref, value string) error {
	_, err := k.ask(ctx, "set", ref.Path, value)
	return err
}

// Remove deletes an entry.
func (k Keyring) Remove(ctx context.Context, ref Ref) error {
	_, err := k.ask(ctx, "remove", ref.Path, "")
	return err
}

// Names lists the owner's entries.
func (k Keyring) Names(ctx context.Context) ([]string, error) {
	reply, err := k.ask(ctx, "list", "", "")
	return reply.Keys, err
}

func (k Keyring) ask(ctx context.Context, operation, name, value string) (reply keyringReply, err error) {
	key := fmt.Sprintf("claw/%.8x/%s", sha256.Sum256([]byte(k.Owner)), name)
	password, err := credential(k.PasswordFile, "keyring.password_file", passwordVariable)
	if _, missing := os.Stat(k.Dir); err != nil && (k.PasswordFile != "" || missing == nil) {
		return reply, fmt.Errorf("the keyring in %s is locked: %w", k.Dir, err)
	}
	request, err := json.Marshal(keyringRequest{operation, key, []byte(value), k.Dir, password}) //nolint:gosec // it goes down a pipe to claw itself
	if err != nil {
		return reply, err
	}
	self, err := os.Executable()
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(ctx, keyringTimeout)
	defer cancel()
	child := exec.CommandContext(ctx, self, nodbus.ChildCommand)
	child.Env = append(os.Environ(), "PATH=") // or the library would start a bus of its own
	child.Stdin = bytes.NewReader(request)
	output, err := child.Output()
	switch {
	case ctx.Err() != nil:
		return reply, errors.New("the keyring did not answer; unlock it and try again")
	case err != nil:
		return reply, fmt.Errorf("the keyring could not be used (%w); check that it is running and unlocked", err)
	}
	switch err := json.Unmarshal(output, &reply); {
	case err != nil:
		return reply, fmt.Errorf("the keyring's answer could not be read: %w", err)
	case reply.NotFound:
		return reply, fmt.Errorf("%w in the keyring; store it with: claw secret set %s", ErrNotFound, name)
	case reply.Error != "":
		return reply, errors.New(reply.Error)
	}
	return reply, nil
}

// ServeKeyringChild answers one request and exits, if this process was started
// for that. It must be the first call in main.
func ServeKeyringChild() {
	if !nodbus.IsChild() {
		return
	}
	if err := json.NewEncoder(os.Stdout).Encode(answerKeyring(os.Stdin)); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func answerKeyring(stdin io.Reader) (reply keyringReply) {
	var request keyringRequest
	if err := json.NewDecoder(stdin).Decode(&request); err != nil {
		return keyringReply{Error: err.Error()}
	}
	ring, err := openKeyring(request)
	if err != nil {
		return keyringReply{Error: err.Error()}
	}
	var item keyring.Item
	switch request.Operation {
	case "get":
		item, err = ring.Get(request.Key)
		reply.Value = item.Data
	case "set":
		err = ring.Set(keyring.Item{Key: request.Key, Label: request.Key, Data: request.Value})
	case "remove":
		if _, err = ring.Get(request.Key); err == nil { // Remove takes a missing entry for success
			err = ring.Remove(request.Key)
		}
	case "list":
		var keys []string
		keys, err = ring.Keys()
		for _, key := range keys {
			if name, ours := strings.CutPrefix(key, request.Key); ours {
				reply.Keys = append(reply.Keys, name)
			}
		}
	}
	if reply.NotFound = errors.Is(err, keyring.ErrKeyNotFound); err != nil {
		reply.Error = fmt.Sprintf("the keyring is locked or refused (%v); unlock it and try again", err)
	}
	return reply
}

func openKeyring(request keyringRequest) (keyring.Keyring, error) {
	config := keyring.Config{
		ServiceName:              "claw",
		LibSecretCollectionName:  "login", // a new collection would need a graphical prompt
		KeychainTrustApplication: true,
		AllowedBackends:          []keyring.BackendType{keyring.KeychainBackend, keyring.WinCredBackend, keyring.SecretServiceBackend},
		FileDir:                  request.Dir, FilePasswordFunc: keyring.FixedStringPrompt(request.Password),
	}
	if request.Password != "" {
		config.AllowedBackends = []keyring.BackendType{keyring.FileBackend}
	}
	ring, err := keyring.Open(config)
	if err != nil && LacksKeychain {
		return nil, errors.New("this claw was built without cgo, and so without the Keychain; " +
			"build it here with go install ./cmd/..., or set keyring.password_file in claw.yaml to use encrypted files")
	} else if err != nil {
		return nil, errors.New("no OS keyring is available (Linux needs a Secret Service on the session bus); " +
			"start one, or set keyring.password_file in claw.yaml to use encrypted files")
	} else if request.Password == "" {
		return ring, nil
	}
	// The library would take any password for a new entry.
	if keys, _ := ring.Keys(); len(keys) > 0 {
		if _, err := ring.Get(keys[0]); err != nil {
			return nil, fmt.Errorf("the keyring in %s does not open with this password; use the one it was made with", request.Dir)
		}
	}
	return ring, nil
}
