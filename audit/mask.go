package audit

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/call"
)

const (
	// Masked stands in for what looked like a secret.
	Masked = "[claw:masked]"
	// markerPrefix starts what stands in for a known one, before its name.
	markerPrefix = "[claw:secret:"
	// CutPrefix starts the note on bulk text of which only the start is kept.
	CutPrefix = "[claw:cut "
	// bulkBytes is how much of one text a record keeps.
	bulkBytes = 4 << 10
	// minSpread is the length from which a secret is also masked inside other texts.
	minSpread = 6
)

// A Masker takes secrets out of whatever claw stores.
type Masker struct {
	// Scrub replaces the values that claw knows.
	Scrub func(text string) string
	// Suspects finds the parts of a text that look like secrets.
	Suspects func(text string) [][2]int
	// IsSecretName tells the names whose values are secrets.
	IsSecretName func(name string) bool
}

var (
	// ownKeys hold claw's own words and numbers, which readers depend on.
	ownKeys = setOf("event call_id decision rule rules policy action via place purpose claw scope kind input code effects " +
		"port time expires status id grants duration_ms location secrets verb config chain seq hash mode vouched")
	// subjectKeys say who calls, and what the call acts on. An agent must not be able to hide them
	// by also passing them as a password.
	subjectKeys = setOf("tool server program subcommand host cwd workspace home file recipient sql session agent user groups by reporter")
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Hiding returns a Masker that also knows some values, by which their names are given.
func (m Masker) Hiding(names map[string]string) Masker {
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, value, markerPrefix+names[value]+"]")
	}
	if scrub, replacer := m.Scrub, strings.NewReplacer(pairs...); pairs != nil {
		m.Scrub = func(text string) string { return replacer.Replace(scrub(text)) }
	}
	return m
}

// Mask returns value as JSON without secrets, and with all of its text.
func (m Masker) Mask(value any) (jsontext.Value, error) { return m.mask(value, false) }

func (m Masker) mask(value any, cut bool) (jsontext.Value, error) {
	entry, isEntry := value.(Entry)
	if len(entry.Hide) > 0 {
		m = m.Hiding(entry.Hide)
	}
	pass := maskPass{Masker: m, cut: cut, found: map[string]bool{}, bulk: map[string]string{}}
	if isEntry && cut && entry.Call != nil {
		light := *entry.Call
		light.Args, _ = pass.setAside(map[string]any(light.Args)).(map[string]any)
		entry.Call = &light
		value = entry
	}
	if entry.About != nil {
		if _, err := pass.first(entry.About); err != nil {
			return nil, err
		}
	}
	text, err := pass.first(value)
	if err != nil || len(pass.found) == 0 {
		return text, err
	}
	return call.Rewrite(text, pass.elsewhere())
}

func (p *maskPass) first(value any) (jsontext.Value, error) {
	text, err := json.Marshal(value, lenient)
	if err != nil {
		return nil, err
	}
	return call.Rewrite(text, p.inPlace)
}

// setAside copies arguments with a token for each bulk text, which spares writing
// it as JSON and reading it back only to cut it.
func (p *maskPass) setAside(value any) any {
	switch v := value.(type) {
	case string:
		if len(v) > bulkBytes {
			token := rand.Text()
			p.bulk[token] = v
			return token
		}
	case []any:
		v = slices.Clone(v)
		for i, item := range v {
			v[i] = p.setAside(item)
		}
		return v
	case map[string]any:
		v = maps.Clone(v)
		for key, item := range v {
			v[key] = p.setAside(item)
		}
		return v
	}
	return value
}

// A maskPass masks one value.
type maskPass struct {
	Masker
	cut bool
	// found are the secrets that were told by their name or their looks.
	found map[string]bool
	// bulk are the texts that were set aside, by token.
	bulk map[string]string
	// afterSecretName is set when the last text was a name such as --password.
	afterSecretName bool
}

// namesNext reports whether a text may be the name of the one after it: an
// option, a header in a pair, or the name in {"name": …, "value": …}.
func namesNext(text call.Text, agents bool) bool {
	if strings.ContainsAny(text.Value, "= :/") {
		return false
	}
	key := strings.ToLower(text.Keys[len(text.Keys)-1])
	return text.Value[0] == '-' || agents && (key == "name" || key == "key" || strings.Contains(key, "header"))
}

// agentPart returns the keys that the agent chose, if text lies under any.
func agentPart(text call.Text) (keys []string, ok bool) {
	at := slices.IndexFunc(text.Keys, func(key string) bool { return key == "args" || key == "flags" || key == "env" })
	return text.Keys[at+1:], at >= 0
}

func isOwn(text call.Text) bool {
	if _, agents := agentPart(text); agents {
		return false
	}
	return text.IsKey || len(text.Keys) == 0 || ownKeys[text.Keys[len(text.Keys)-1]] || slices.Contains(text.Keys, "counts")
}

func (p *maskPass) inPlace(text call.Text) string {
	text.Value = cmp.Or(p.bulk[text.Value], text.Value)
	if isOwn(text) || text.Value == "" {
		p.afterSecretName = false
		return text.Value
	}
	keys, agents := agentPart(text)
	named := p.afterSecretName && text.Value[0] != '-' || agents && slices.ContainsFunc(keys, p.IsSecretName)
	if !text.IsKey {
		p.afterSecretName = namesNext(text, agents) && p.IsSecretName(text.Value)
	}
	if named && !text.IsKey {
		p.found[text.Value] = true
		return Masked
	}
	if !p.cut || len(text.Value) <= bulkBytes || isCut(text.Value) {
		return p.hide(p.Scrub(text.Value))
	}
	// A secret may straddle the cut, and a command's later words recur in its actions.
	searched := 3 * bulkBytes
	if slices.Contains(keys, "command") || slices.Contains(keys, "cmd") {
		searched = call.MaxCommandBytes
	}
	start := p.hide(p.Scrub(text.Value[:min(len(text.Value), searched)]))
	start = strings.ToValidUTF8(start[:min(len(start), bulkBytes)], "")
	return fmt.Sprintf("%s%slength=%d sha256=%x]", start, CutPrefix, len(text.Value), sha256.Sum256([]byte(text.Value)))
}

// isCut reports whether a text is as short as one that another machine has cut, and looks like it.
func isCut(text string) bool {
	const noteBytes = 128
	return len(text) <= bulkBytes+noteBytes && strings.Contains(text[len(text)-noteBytes:], CutPrefix)
}

func (p *maskPass) hide(text string) string {
	spans := slices.DeleteFunc(p.Suspects(text), func(span [2]int) bool { // a marker's name looks like a value
		return strings.HasSuffix(text[:span[0]], markerPrefix) && strings.IndexByte(text[span[0]:span[1]], ']') > 0
	})
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var out strings.Builder
	done := 0
	for _, span := range spans {
		if span[0] >= done {
			out.WriteString(text[done:span[0]] + Masked)
		}
		p.found[text[span[0]:span[1]]] = true
		done = max(done, span[1])
	}
	return out.String() + text[done:]
}

// elsewhere masks what was found in one text in all the others: a password is
// told by the option before it, but recurs alone among the operands.
func (p *maskPass) elsewhere() func(call.Text) string {
	var long []string
	for secret := range p.found {
		if len(secret) >= minSpread && len(secret) <= bulkBytes {
			long = append(long, secret)
		}
	}
	slices.SortFunc(long, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range long {
		pairs = append(pairs, secret, Masked)
	}
	replacer := strings.NewReplacer(pairs...)
	return func(text call.Text) string {
		_, agents := agentPart(text)
		switch {
		case isOwn(text), !agents && slices.ContainsFunc(text.Keys, func(key string) bool { return subjectKeys[key] }):
			return text.Value
		case !text.IsKey && p.found[text.Value], strings.HasPrefix(text.Value, "-p") && p.found[text.Value[2:]]:
			return Masked
		}
		return replacer.Replace(text.Value)
	}
}

// MaskNamed is MaskText for a text that has a name, as in a policy.
func (m Masker) MaskNamed(name, text string) string {
	if len(text) >= minSpread && m.IsSecretName(name) {
		return Masked
	}
	return m.MaskText(text)
}

// MaskText returns one text without secrets.
func (m Masker) MaskText(text string) string {
	pass := maskPass{Masker: m, found: map[string]bool{}}
	return pass.hide(m.Scrub(text))
}
