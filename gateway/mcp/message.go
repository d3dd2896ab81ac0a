// Package mcp stands between MCP clients and servers. It relays JSON-RPC as raw
// bytes, so that nothing is dropped or rounded, and the server gets what was judged.
//
//	client → stdio or HTTP → session → [hub] → guard → upstream → child or remote → server
package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/document"
)

// maxMessage bounds one message in either direction.
const maxMessage = 32 << 20

var errTooLong = errors.New("it is over the limit of 32 MiB")

// The error codes that claw answers with.
const (
	codeInvalidRequest = -32600
	codeNoMethod       = -32601
	codeInvalidParams  = -32602
	codeInternal       = -32603
	codeStopped        = -32000
	codeHeaderMismatch = -32020
	codeNoCapability   = -32021
	codeBadRevision    = -32022
)

const (
	// stateless is the first revision without initialize and sessions.
	stateless = "2026-07-28"
	// metaPrefix starts the protocol's own keys in _meta.
	metaPrefix = "io.modelcontextprotocol/"
)

// revisions are those with sessions, the latest first.
var revisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// A message is one JSON-RPC request, notification or reply. It is never changed in place.
type message struct {
	raw    jsontext.Value
	fields object
	id     jsontext.Value
	method string
	// body holds the members of params, or of result.
	body object
	// status is the HTTP status that came with an error.
	status int
}

func (m *message) isRequest() bool { return m.method != "" && m.id != nil }
func (m *message) isReply() bool   { return m.method == "" }
func (m *message) failed() bool    { return m.fields.get("error") != nil }

// line is the message as stdio carries it.
func (m *message) line() []byte { return append(slices.Clip(m.raw), '\n') }

// meta returns a member of _meta.
func (m *message) meta(key string) jsontext.Value { return m.body.get("_meta", key) }

// revision is the one that a stateless request names, or "".
func (m *message) revision() string { return textOf(m.meta(metaPrefix + "protocolVersion")) }

// subject is the tool, prompt or resource that a request is about.
func (m *message) subject() (text string, has bool) {
	key, has := subjectKeys[m.method]
	return textOf(m.body.get(key)), has
}

var subjectKeys = map[string]string{"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}

// with returns a copy in which the value at path is replaced.
func (m *message) with(value any, path ...string) *message {
	changed := fromFields(m.fields.with(value, path...), nil)
	changed.status = m.status
	return changed
}

func fromFields(fields object, raw jsontext.Value) *message {
	m := &message{raw: raw, fields: fields, id: fields.get("id"), method: textOf(fields.get("method"))}
	if m.raw == nil {
		m.raw = fields.json()
	}
	if m.body = membersOf(fields.get("params")); m.isReply() {
		m.body = membersOf(fields.get("result"))
	}
	return m
}

func newMessage(members ...any) *message {
	return fromFields(objectOf(append([]any{"jsonrpc", "2.0"}, members...)...), nil)
}

// result answers a request.
func (m *message) result(body object) *message {
	if m.revision() >= stateless {
		body = body.with("complete", "resultType")
	}
	return newMessage("id", m.id, "result", body)
}

func failure(id jsontext.Value, code int, format string, args ...any) *message {
	return newMessage("id", id, "error", objectOf("code", code, "message", fmt.Sprintf(format, args...)))
}

// code is that of an error reply, or 0.
func (m *message) code() int {
	code, _ := strconv.Atoi(string(m.fields.get("error", "code")))
	return code
}

// cause is the message of an error reply.
func (m *message) cause() string { return textOf(m.fields.get("error", "message")) }

// idKey is equal for equal ids and progress tokens, however they are escaped.
func idKey(id jsontext.Value) string {
	if id.Kind() == '"' {
		return `"` + textOf(id)
	}
	return string(id)
}

// parse reads a client's message. It refuses whatever two parsers could read differently.
func parse(text []byte) (*message, error) {
	m, err := parseWith(text)
	if err != nil {
		if reply, _ := parseFromServer(text); reply != nil && reply.isReply() { // nothing in a reply is judged
			return reply, nil
		}
		return nil, err
	}
	for method := range subjectKeys {
		if m.method != method && strings.EqualFold(strings.Trim(m.method, " \t\r\n\x00"), method) {
			return nil, fmt.Errorf("its method must be spelt %s", method)
		}
	}
	if _, judged := m.subject(); judged {
		if err := m.body.checkSpelling("name", "arguments", "uri"); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// parseFromServer also takes half a surrogate pair, which JavaScript leaves when it cuts text.
func parseFromServer(text []byte) (*message, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("it is not valid UTF-8")
	}
	return parseWith(text, jsontext.AllowInvalidUTF8(true))
}

func parseWith(text []byte, options ...jsontext.Options) (*message, error) {
	raw := jsontext.Value(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	if raw.Kind() == '[' {
		return nil, errors.New("it is a batch; send one message at a time")
	}
	// A reader that ends lines at these would find a second message inside.
	if bytes.IndexByte(raw, '\n') >= 0 || bytes.IndexByte(raw, '\r') >= 0 {
		_ = raw.Compact() // what is no JSON stays as it is, and is refused below
	}
	fields, err := parseObject(raw, options...)
	if err != nil {
		return nil, errors.New("it is not one JSON object: " + document.Cause(err))
	}
	if err := fields.checkSpelling("jsonrpc", "id", "method", "params", "result", "error"); err != nil {
		return nil, err
	}
	m := fromFields(fields, raw)
	hasResult, hasID := fields.get("result") != nil, m.id.Kind() == '"' || m.id.Kind() == '0'
	switch {
	case textOf(fields.get("jsonrpc")) != "2.0":
		return nil, errors.New(`it lacks "jsonrpc": "2.0"`)
	case m.isReply() && (hasResult == m.failed() || fields.get("method") != nil), !m.isReply() && (hasResult || m.failed()):
		return nil, errors.New("it must have exactly one of method, result and error")
	case !hasID && (hasResult || m.isRequest()):
		return nil, errors.New("its id must be a string or a number")
	}
	return m, nil
}

func looksLikeReply(text []byte) bool {
	fields, _ := parseObject(text, lenient) // the members before the fault
	return fields.get("method") == nil && regexp.MustCompile(`^\s*\{(\s*"(jsonrpc|id)"\s*:[^,]*,)*\s*"(result|error)"`).Match(text[:min(len(text), 256)])
}

// guessID finds the id of a message that was refused, so that its sender can be told.
func guessID(text []byte) jsontext.Value {
	fields, _ := parseObject(text, lenient) // the members before the fault
	if id := fields.get("id"); (id.Kind() == '"' || id.Kind() == '0') && id.IsValid() {
		return id
	}
	lastID := regexp.MustCompile(`"id"\s*:\s*(-?\d+|"[ !#-\[\]-~]*")\s*}\s*$`)
	if found := lastID.FindSubmatch(text[max(0, len(text)-200):]); found != nil && jsontext.Value(found[1]).IsValid() {
		return found[1]
	}
	return nil
}
