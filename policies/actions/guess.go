package actions

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"claw/policies/actions/address"
	"claw/policies/actions/collect"
	"claw/policies/actions/sqltext"
	"claw/policies/call"
)

// For an argument without an entry, its role is told from the last word of its
// name, its schema's format, and its value.
var (
	textWords = wordSet("content body prompt text message description title summary question comment note reason instruction subject " +
		"pattern string code html markdown caption label answer explanation plan thought regex selector function expression version input")
	commandWords   = wordSet("command cmd commandline cmdline shell bash")
	urlWords       = wordSet("url uri href endpoint webhook host hostname")
	addressWords   = wordSet("ip address addr server site website domain link target proxy")
	pathWords      = wordSet("path file filename filepath dir directory folder attachment")
	recipientWords = wordSet("to cc bcc recipient attendee")
	outputWords    = wordSet("output out dest destination dst target to save new")
	sourceWords    = wordSet("input in source src from attachment template config old")

	readingVerbs  = wordSet("get list read search find fetch describe show view lookup")
	deletingVerbs = wordSet("delete remove rm unlink trash purge erase wipe destroy")
	sendingVerbs  = wordSet("send mail email message reply forward notify post sms invite draft event")
	// usingVerbs take a file in, and leave it as it is.
	usingVerbs    = wordSet("upload attach send analyze analyse summarize summarise parse load open check lint scan import inspect validate transcribe")
	changingVerbs = wordSet("add append apply approve archive assign buy cancel charge clear close commit create delete deploy destroy disable " +
		"drop edit empty enable erase exec execute export grant import insert install invoke kill mark merge modify move pay patch post " +
		"publish purge push put refund reject remove rename replace reset restart restore revoke rotate run save send set share start stop " +
		"submit subscribe sync transfer trash truncate unlink unsubscribe update upload upsert wipe write and then or")
	credentialWords = wordSet("env environ environment secret token password passwd credential key apikey cookie auth vault keychain keyring otp")
)

type words map[string]bool

func wordSet(list string) words {
	set := words{}
	for word := range strings.FieldsSeq(list) {
		set[word], set[word+"s"] = true, true
	}
	return set
}

func (w words) anyOf(list []string) bool {
	return slices.ContainsFunc(list, func(word string) bool { return w[word] })
}

// soundsReadOnly reports whether a tool's name starts with a plain reading verb,
// perhaps after one other word, and holds nothing that changes or is secret.
func soundsReadOnly(tool string) bool {
	name := call.Words(tool[strings.LastIndex(tool, "___")+1:]) // after a connector's name
	return readingVerbs.anyOf(name[:min(2, len(name))]) && !soundsRisky(tool)
}

// soundsRisky reports whether a tool's name speaks of a change or of a secret.
func soundsRisky(tool string) bool {
	connector := strings.LastIndex(tool, "___") + 1
	name := call.Words(tool[connector:])
	return changingVerbs.anyOf(call.Words(tool[:connector])) || credentialWords.anyOf(name) ||
		slices.ContainsFunc(name, func(word string) bool {
			// A plural is a noun, as in list_commits, and so is what follows get.
			return changingVerbs[word] && !strings.HasSuffix(word, "s") && (!readingVerbs[name[0]] || !nounVerbs[word])
		})
}

var nounVerbs = wordSet("commit run post merge patch transfer refund charge archive share export empty")

func (a *arguments) guessObject(object map[string]any, schema *jsonschema.Schema, parent []string) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		var property *jsonschema.Schema
		if schema != nil {
			property = schema.Properties[key]
		}
		name := call.Words(key)
		if len(name) == 0 {
			name = parent
		}
		a.guess(object[key], property, name, false)
	}
}

func (a *arguments) guess(value any, schema *jsonschema.Schema, name []string, inList bool) {
	if a.Err != nil {
		return
	}
	last, format := "", ""
	if len(name) > 0 {
		last = name[len(name)-1]
	}
	if schema != nil {
		format = schema.Format
	}
	if recipientWords[last] && a.isRecipient(value) || strings.HasSuffix(format, "email") {
		a.recipients(value)
		return
	}
	switch v := value.(type) {
	case map[string]any:
		a.guessObject(v, schema, name)
	case []any:
		if last == "argv" || commandWords[last] && !strings.HasSuffix(last, "s") {
			a.run(v, Names{last})
			return
		}
		if schema != nil {
			schema = schema.Items
		}
		for _, item := range v {
			a.guess(item, schema, name, true)
		}
	case string:
		if strings.TrimSpace(v) != "" {
			a.guessText(v, format, name, last, !inList && strings.HasSuffix(last, "s"))
		}
	}
}

func (a *arguments) isRecipient(value any) bool {
	text, _ := value.(string)
	return strings.Contains(text, "@") && !strings.Contains(text, "/") || sendingVerbs.anyOf(call.Words(a.Call.Tool))
}

func (a *arguments) guessText(text, format string, name []string, last string, isList bool) {
	// A tool with an entry has had its say, so only names count for it.
	byValue := a.tool == nil && !textWords[last] && last != "query" && last != "queries" && last != "q"
	switch {
	case format == "uri" || format == "url" || format == "iri" || strings.HasSuffix(format, "hostname") || strings.HasPrefix(format, "ipv"):
		a.urls(text, isList, a.connection(false))
	case urlWords[last] && strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//") && last == "uri":
		a.path(text, collect.Access{Kind: call.KindRead})
	case urlWords[last], addressWords[last] && isAddress(text):
		a.urls(a.withPort(text, last), isList, a.connection(false))
	case commandWords[last] && (last != "shell" || strings.Contains(text, " ")), last == "script" && a.isShellTool():
		a.run(text, Names{last})
	case last == "sql", (last == "query" || last == "statement" || last == "statements" || last == "queries") && sqltext.LooksLike(text) &&
		!slices.Contains(call.Words(a.Call.Tool), "search"):
		a.query(text)
	case byValue && startsWithURL(text):
		a.urls(text, isList, a.connection(false))
	case pathWords[last] && !strings.Contains(text, "\n"), strings.HasSuffix(format, "path"), byValue && isPath(text):
		for _, how := range a.accesses(name) {
			a.path(text, how)
		}
	}
}

func (a *arguments) isShellTool() bool {
	return slices.ContainsFunc(call.Words(a.Call.Name()), func(word string) bool { return commandWords[word] || word == "terminal" || word == "sh" })
}

// withPort joins a host to the port beside it.
func (a *arguments) withPort(host, word string) string {
	if ports := valuesAt(a.Call.Args, "port"); len(ports) == 1 && !strings.ContainsAny(host, ":/, ") && !strings.HasPrefix(word, "ur") {
		return host + ":" + fmt.Sprint(ports[0])
	}
	return host
}

// isAddress reports whether a value under a name such as target is a host.
func isAddress(text string) bool {
	if strings.ContainsAny(text, " @") && !strings.Contains(text, "://") || isPath(text) || !strings.ContainsAny(text, ".:") && !address.IsPlain(text) {
		return false
	}
	url := address.Parse(text, "http")[0]
	return startsWithURL(text) || address.IsPlain(url.Host) && strings.Count(text, ".") != 1 || url.Scope != call.ScopeUnknown && url.Scope != call.ScopePublic && strings.Contains(url.Host, ".") && !address.IsPlain(url.Host)
}

func startsWithURL(text string) bool {
	first := address.First(text[:min(len(text), 4096)])
	_, isFile := collect.FileURL(first)
	return isFile || address.IsPlain(first)
}

func isPath(text string) bool {
	return !strings.ContainsAny(text, "\n ") && slices.ContainsFunc([]string{"/", "~/", "./", "../"}, func(start string) bool { return strings.HasPrefix(text, start) })
}

// accesses says what an unknown tool may do with a path, from its own name and
// the argument's. If neither tells, it may read and write.
func (a *arguments) accesses(argument []string) []collect.Access {
	read, write := collect.Access{Kind: call.KindRead}, collect.Access{Kind: call.KindWrite}
	remove := collect.Access{Kind: call.KindDelete, Recursive: true}
	tool := call.Words(a.Call.Tool)
	moves := slices.Contains(tool, "move") || slices.Contains(tool, "rename")
	switch {
	case slices.Contains(tool, "upload") && !outputWords.anyOf(argument), strings.HasPrefix(strings.Join(argument, ""), "attachment"):
		return []collect.Access{{Kind: call.KindRead, Purpose: call.PurposeUpload}}
	case outputWords.anyOf(argument):
		return []collect.Access{write}
	case a.readOnly, a.sibling("owner", "repo", "bucket", "method") != "": // the path is one of that service's
		return []collect.Access{read}
	case deletingVerbs.anyOf(tool):
		return []collect.Access{remove}
	case moves:
		return []collect.Access{read, remove}
	case sourceWords.anyOf(argument), usingVerbs.anyOf(tool), readingVerbs.anyOf(tool) && !changingVerbs.anyOf(tool):
		return []collect.Access{read}
	}
	return []collect.Access{read, write}
}
