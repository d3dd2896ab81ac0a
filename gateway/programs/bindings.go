// Package programs gives secrets to the programs that they are bound to.
package programs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"claw/gateway/config"
)

// Bindings are the configuration's, for one user.
type Bindings struct {
	Config   *config.Config
	UserHome string
}

// trustedPath is where a program's bare name is looked up. An agent can set PATH,
// but the built-in rules hold its writes to these.
func (b Bindings) trustedPath() []string {
	dirs := strings.Fields("/usr/local/bin /opt/homebrew/bin /usr/bin /bin /usr/local/go/bin /snap/bin /home/linuxbrew/.linuxbrew/bin /run/current-system/sw/bin")
	for dir := range strings.FieldsSeq(".local/bin bin go/bin .cargo/bin .nix-profile/bin") {
		if b.UserHome != "" {
			dirs = append(dirs, filepath.Join(b.UserHome, dir))
		}
	}
	return dirs
}

// Locate returns the file that a binding names.
func (b Bindings) Locate(program string) (string, error) {
	candidates := []string{config.Absolute(b.Config.Path(program))}
	if !strings.Contains(program, "/") {
		candidates = nil
		for _, dir := range b.trustedPath() {
			candidates = append(candidates, filepath.Join(dir, program))
		}
	}
	for _, file := range candidates {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file, nil
		}
	}
	return "", fmt.Errorf("the program %s is in none of the usual folders; install it, or give its full path under programs in claw.yaml", program)
}

// Named returns the secrets that are bound to a program of this name, wherever it is.
func (b Bindings) Named(name string) []string {
	return b.Config.SecretNames(func(s config.Secret) bool {
		return slices.ContainsFunc(s.Programs, func(program string) bool { return filepath.Base(program) == name })
	})
}

// bound returns the file and the secrets of a program that was found at path. A
// look-alike is an error, and not run without them.
func (b Bindings) bound(path string) (file string, names []string, err error) {
	for _, name := range b.Named(filepath.Base(path)) {
		for _, program := range b.Config.Secrets[name].Programs {
			if filepath.Base(program) != filepath.Base(path) {
				continue
			}
			genuine, failure := b.Locate(program)
			if failure == nil && config.Real(genuine) == config.Real(path) {
				file, names = genuine, append(names, name)
			} else if err = failure; err == nil {
				err = fmt.Errorf("%s is not %s, which %s is bound to; run that one, or have the user bind this one", path, genuine, name)
			}
		}
	}
	if names != nil {
		err = nil
	}
	return file, names, err
}
