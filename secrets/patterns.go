package secrets

import (
	"regexp"
	"strings"
	"sync"
)

// A pattern finds keys that claw was never told about. Its expression is tried
// only where one of its triggers starts a word, which keeps the search fast; the
// last group that matched is the secret.
type pattern struct {
	triggers []string
	regexp   func() *regexp.Regexp
}

func newPattern(triggers, expression string) pattern {
	return pattern{strings.Fields(triggers), sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)`) })}
}

// quotedOrBare matches a value as a shell, JSON or YAML would write it.
const quotedOrBare = `(?:\\"([^"\\\n]+)|"((?:[^"\\\n]|\\.)+)|'([^'\n]+)|([^\s"'&;,\\\x60]+))`

var patterns = []pattern{
	newPattern("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk_live_ sk_test_ rk_live_ whsec_ xox xapp- ya29. hvs. hvb. dop_v1_ lin_api_ shpat_ dckr_pat_ tskey-",
		`((?:gh[pousr]_|github_pat_|glpat-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-|ya29\.|hv[sb]\.|dop_v1_|lin_api_|shpat_|dckr_pat_|tskey-)[\w.-]{10,})`),
	newPattern("sk- npm_ hf_ gsk_ xai- pypi- aiza sg.",
		`(sk-[\w-]{20,}|(?:npm_|hf_|gsk_|xai-)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{20,}|AIza[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,})`),
	newPattern("claw_", `(claw_[a-z2-7]{26})\b`),
	newPattern("akia asia", `(A[KS]IA[A-Z0-9]{16})\b`),
	newPattern("eyj", `(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
	newPattern("-----begin", `-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*((?:[^-]|-[^-])+)`),
	newPattern("hooks.slack.com/ discord.com/api/webhooks/ api.telegram.org/bot", `[\w.]+/(?:services/|api/webhooks/|bot)([\w/:-]{20,})`),
	newPattern("bearer", `(?i:bearer) +([\w.~+/=-]{12,})`),
	newPattern("://", `://[^\s/:@"']*:([^\s/"']+)@`),
	newPattern("-u --user", `(?:-u ?|--user[ =])["']?[\w.@-]*[A-Za-z][\w.@-]*:([^\s"'\x60]{3,})`),
	newPattern("mysql mariadb", `(?:mysql|mariadb)[\w-]* (?:[^\s|;&]+ ){0,12}?-p`+quotedOrBare),
	newPattern("sshpass login mongo", `(?:sshpass|login|mongo\w*) (?:[^\s|;&]+ ){0,12}?-p ?`+quotedOrBare),
	newPattern("redis-cli", `redis-cli (?:[^\s|;&]+ ){0,12}?-a `+quotedOrBare),
	newPattern("cookie", `(?i:cookie): *([^\n"'=]+=[^\n"']+)`),
	newPattern("identified password", `(?i:identified by|password) +'([^'\n]+)'`),
}

// nameTriggers are parts of the names that IsSecretName accepts.
var nameTriggers = strings.Fields("pass pw secret token key credential auth cookie jwt sig _pat")

var (
	assigned = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\\?["']?[ \t]*(?:=>|:=|[=:])[ \t]*(?:(?i:bearer|basic|token) +)?` + quotedOrBare + `|^>([^<\s]+)</`)
	})
	spaced = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ +` + quotedOrBare) })
)

const (
	// reach bounds the text that one expression is tried on.
	reach = 8 << 10
	// maxTries bounds the work on one text. What is left unsearched is suspect.
	maxTries = 10_000
)

// Suspects returns the start and end of each part of text that looks like a key
// or a password, in no particular order.
func Suspects(text string) [][2]int {
	if len(text) < 6 {
		return nil
	}
	var spans [][2]int
	// try returns where the search goes on.
	tries := 0
	try := func(expression *regexp.Regexp, at int) int {
		if tries++; tries > maxTries {
			spans = append(spans, [2]int{at, len(text)})
			return len(text)
		}
		groups := expression.FindStringSubmatchIndex(text[at:min(len(text), at+reach)])
		for i := len(groups) - 2; i > 0; i -= 2 {
			if groups[i] >= 0 {
				if start, end := at+groups[i], at+groups[i+1]; !isReference(text[start:end]) {
					spans = append(spans, [2]int{start, end})
				}
				return at + groups[1]
			}
		}
		return at + 1
	}
	lower := lowerASCII(text)
	present := pairsIn(lower)
	for _, p := range patterns {
		each(lower, present, p.triggers, func(at int) int {
			if endsInWord(text[:at]) && text[at] != ':' {
				return at + 1
			}
			return try(p.regexp(), at)
		})
	}
	each(lower, present, nameTriggers, func(at int) int {
		start, end := nameAround(text, at)
		switch name := text[start:end]; {
		case end == len(text) || !IsSecretName(name):
			return end
		case text[end] == ' ' && (name[0] == '-' || strings.Contains(name, "_")) && !strings.HasPrefix(text[end:], " ="):
			return try(spaced(), end)
		}
		return try(assigned(), end)
	})
	return spans
}

// endsInWord reports whether text ends in a letter or digit that is no part of an escape, as in \n, %3D or \u003d.
func endsInWord(text string) bool {
	back := func(n int, mark string) bool { return len(text) >= n && strings.HasPrefix(text[len(text)-n:], mark) }
	return text != "" && isAlphanumeric(text[len(text)-1]) && !back(2, `\`) && !back(3, "%") && !back(4, `\x`) && !back(6, `\u`)
}

// pairs say which two bytes may stand side by side in a text. That rules out most triggers without a search.
type pairs [128]uint64

func pairsIn(text string) *pairs {
	var p pairs
	for i := 1; i < len(text); i++ {
		p[text[i-1]%128] |= 1 << (text[i] % 64)
	}
	return &p
}

func (p *pairs) has(text string) bool { return p[text[0]%128]>>(text[1]%64)&1 != 0 }

// each calls visit at each trigger in text, and goes on from where it says.
func each(text string, present *pairs, triggers []string, visit func(at int) (next int)) {
	for _, trigger := range triggers {
		for at := 0; at < len(text) && present.has(trigger) && present.has(trigger[len(trigger)-2:]); {
			found := strings.Index(text[at:], trigger)
			if found < 0 {
				break
			}
			at = visit(at + found)
		}
	}
}

func nameAround(text string, at int) (start, end int) {
	inName := func(b byte) bool { return isAlphanumeric(b) || b == '_' || b == '-' }
	for start = at; start > 0 && inName(text[start-1]); {
		start--
	}
	for end = at; end < len(text) && inName(text[end]); {
		end++
	}
	return start, end
}

// isReference reports that a value only points at a secret: a variable, a file,
// an option, a placeholder or code.
func isReference(value string) bool {
	switch value[0] {
	case '$':
		return len(value) > 1 && (value[1] == '{' || value[1] == '(' || value == strings.ToUpper(value) || value == strings.ToLower(value))
	case '/':
		return value == strings.ToLower(value) || strings.Contains(value, ".") || strings.HasPrefix(value, "/home/") || strings.HasPrefix(value, "/Users/")
	}
	for _, prefix := range []string{"~/", "./", "../", "--", "<", "{{", "[", "=", "|", ">", "process.env", "os.environ", "os.getenv"} {
		if strings.HasPrefix(value, prefix) {
			return true
		}
	}
	return value == "{" || value == "true" || value == "false" || value == "null" || value == "string"
}

func isAlphanumeric(b byte) bool { return (b|0x20)-'a' < 26 || b-'0' < 10 }

// lowerASCII keeps every offset, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if b-'A' < 26 {
			lower[i] = b | 0x20
		}
	}
	return string(lower)
}
