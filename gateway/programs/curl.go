package programs

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"claw/gateway/config"
	"claw/policies/actions/address"
	"claw/policies/call"
)

// The options that curl may have beside a secret. Any other could send it
// elsewhere, as a proxy or a redirect does, or write it to a file.
var (
	curlSwitches = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(-[sSfiIGg#N]+|--(silent|show-error|fail|fail-with-body|include|head|get|globoff|compressed|no-progress-meter|no-buffer))$`)
	})
	curlValued = strings.Fields("-X --request -d --data --data-raw --data-binary --data-urlencode --json -F --form -T --upload-file " +
		"-m --max-time --connect-timeout --retry -A --user-agent")
	// curlCarriers map the options that may hold a secret to their names in a configuration file.
	//nolint:gosec // only names
	curlCarriers = map[string]string{"-H": "header", "--header": "header", "-u": "user", "--user": "user", "--oauth2-bearer": "oauth2-bearer"}
	placeholder  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(?:\{(\w+)\}|(\w+))`) })
)

// A curlCall names secrets that are bound to hosts, as $NAME.
type curlCall struct {
	secrets []string
	// args are those without a secret, and carriers the options and values with one.
	args     []string
	carriers [][2]string
}

// forHosts lists the secrets that text names, and that are bound to hosts.
func (b Bindings) forHosts(text string) (names []string) {
	for _, found := range placeholder().FindAllStringSubmatch(text, -1) {
		if name := found[1] + found[2]; len(b.Config.Secrets[name].Hosts) > 0 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// readCurl returns nil for a call that names no such secret.
func (b Bindings) readCurl(path string, args []string) (*curlCall, error) {
	c := &curlCall{secrets: b.forHosts(strings.Join(args, " "))}
	if c.secrets == nil {
		return nil, nil
	}
	if genuine, err := b.Locate("curl"); err != nil || config.Real(genuine) != config.Real(path) {
		return nil, fmt.Errorf("%s is not the system's curl, so it gets no secret", path)
	}
	for i := 0; i < len(args); i++ {
		start, arg := i, args[i]
		switch hasValue := i+1 < len(args); {
		case curlCarriers[arg] != "" && hasValue && b.forHosts(args[i+1]) != nil:
			c.carriers = append(c.carriers, [2]string{curlCarriers[arg], args[i+1]})
			i++
			continue
		case hasValue && takesSafely(arg, args[i+1]):
			i++
		case strings.HasPrefix(arg, "-") && arg != "--url" && !curlSwitches().MatchString(arg):
			return nil, fmt.Errorf("curl's option %s could send %s elsewhere; leave it out, write each value as a word of its own, and save output with >", call.Clip(arg), c.secrets[0])
		case !strings.HasPrefix(arg, "-"):
			if err := b.checkTarget(arg, c.secrets); err != nil {
				return nil, err
			}
		}
		if c.args = append(c.args, args[start:i+1]...); b.forHosts(args[i]) != nil {
			return nil, fmt.Errorf("%s can go only into -H, -u or --oauth2-bearer", c.secrets[0])
		}
	}
	return c, nil
}

// takesSafely reports an option whose value cannot bring a reply to the disk unscrubbed.
func takesSafely(option, value string) bool {
	switch option {
	case "-o", "--output":
		return value == os.DevNull
	case "-w", "--write-out":
		return !strings.Contains(value, "%output") && !strings.HasPrefix(value, "@")
	}
	return curlCarriers[option] != "" || slices.Contains(curlValued, option)
}

func (b Bindings) checkTarget(target string, names []string) error {
	for _, url := range address.Parse(target, "http") {
		for _, name := range names {
			if !address.AnyMatches(b.Config.Secrets[name].Hosts, url) || url.Scheme != "https" && (url.Scheme != "http" || url.Scope != call.ScopeLoopback) {
				return fmt.Errorf("%s is not bound to %s://%s; it goes only to its hosts in claw.yaml, over https", name, url.Scheme, url.Host)
			}
		}
	}
	return nil
}

// attach passes the secrets in a configuration on a pipe, since anyone can read a command line.
func (c *curlCall) attach(cmd *exec.Cmd, values map[string]string) error {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ", "\r", " ")
	var text string
	for _, carrier := range c.carriers {
		text += carrier[0] + ` = "` + quote.Replace(placeholder().ReplaceAllStringFunc(carrier[1], func(found string) string {
			if name := strings.Trim(found, "${}"); slices.Contains(c.secrets, name) {
				return values[name]
			}
			return found
		})) + "\"\n"
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = writer.WriteString(text) // curl reports a configuration that is cut short
		_ = writer.Close()
	}()
	// -q skips ~/.curlrc, and -g keeps braces in a URL from naming other hosts.
	cmd.Args, cmd.ExtraFiles = slices.Concat(cmd.Args[:1], []string{"-q", "-g", "-K", "/dev/fd/3"}, c.args), []*os.File{reader}
	return nil
}
