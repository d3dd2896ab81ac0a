package app

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"claw/gateway/config"
	"claw/gateway/mcp"
	"claw/gateway/state"
	"claw/secrets"
)

// MovedPrefix starts the keyring entries that a wrapped server can be given.
const MovedPrefix = "mcp."

// Wrap describes a server that is given on the command line. It gets no configured
// secret, only keys: keyring entries, by the variable or header that they go into.
func (a *App) Wrap(name string, entry config.Server, keys map[string]string) (*mcp.Server, error) {
	identity, guessed := name, name == ""
	if guessed {
		name, identity = nameServer(entry)
		identity = state.Key(identity) // a URL may hold a key
	}
	refs := map[string]secrets.Ref{}
	for target, stored := range keys {
		if !strings.HasPrefix(stored, MovedPrefix) {
			return nil, fmt.Errorf("--secret %s must name a keyring entry that starts with %s; bind other secrets to a server in claw.yaml", target, MovedPrefix)
		}
		secret := strings.ReplaceAll(target, "-", "_")
		if refs[secret] = (secrets.Ref{Source: "keyring", Path: stored}); entry.URL != "" {
			entry.Headers[target] = "${" + secret + "}"
		} else {
			entry.Env[target] = "${" + secret + "}"
		}
	}
	if err := entry.Check(name, slices.Collect(maps.Keys(refs))); err != nil {
		return nil, fmt.Errorf("the server %s: %w; see: claw mcp --help", name, err)
	}
	server := a.NewServer(name, identity, entry, refs)
	server.Guessed = guessed
	return &server, nil
}

var (
	launchers = strings.Fields("npx pnpx bunx uvx pipx npm pnpm yarn bun deno uv node python python3 go sh bash env docker podman run exec dlx tool")
	// valued are the launchers' options that take a word.
	valued = strings.Fields("-e --env --env-file -v --volume --mount -p --publish --name --network -w --workdir -u --user --entrypoint --platform " +
		"--directory --project --with --python --from --package --registry")
	// plainWords tell nothing about a server.
	plainWords = strings.Fields("mcp server modelcontextprotocol claw index main dist build bin src js mjs ts py latest")
)

// nameServer names a server after its program, package or host. What a server
// calls itself is not believed.
func nameServer(entry config.Server) (name, identity string) {
	if address, err := url.Parse(entry.URL); entry.URL != "" && err == nil {
		return cmp.Or(ServerName(address.Hostname()), "remote"), address.Host + address.Path
	}
	for i, word := range entry.Command {
		if strings.HasPrefix(word, "-") || strings.Contains(word, "=") || slices.Contains(launchers, filepath.Base(word)) || i > 0 && slices.Contains(valued, entry.Command[i-1]) {
			continue
		}
		program := regexp.MustCompile(`(.)[@:][^/]*$`).ReplaceAllString(word, "$1") // without its version
		if _, err := os.Stat(program); err == nil {
			program = config.Absolute(program)
		}
		// A bridge such as mcp-remote is as many servers as it is given URLs.
		identity = program + strings.Join(slices.DeleteFunc(slices.Clone(entry.Command[i+1:]), func(arg string) bool { return !strings.HasPrefix(arg, "http") }), " ")
		for _, step := range slices.Backward(strings.Split(program, "/")) {
			if name = ServerName(step); name != "" {
				return name, identity
			}
		}
		break
	}
	return "server", identity
}

// ServerName makes a server's name of any text, or returns "".
func ServerName(text string) string {
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(text), -1)
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return slices.Contains(plainWords, word) }), "-")
}
