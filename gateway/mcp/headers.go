package mcp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The stateless revision repeats parts of a request in its headers.
const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
	methodHeader   = "Mcp-Method"
	nameHeader     = "Mcp-Name"
	paramHeader    = "Mcp-Param-"
)

// headers are those that go to a remote server with a message. Of a client's own
// only the revision does, so its token never can.
func (x exchange) headers() http.Header {
	header := http.Header{}
	maps.Copy(header, x.mirrored)
	if revision := cmp.Or(x.header.Get(revisionHeader), x.revision()); revision != "" {
		header.Set(revisionHeader, revision)
	}
	if header.Get(revisionHeader) >= stateless && !x.isReply() {
		header.Set(methodHeader, x.method)
		if subject, has := x.subject(); has {
			header.Set(nameHeader, encodeHeader(subject))
		}
	}
	return header
}

// mirror returns the headers that repeat a call's arguments. A client on HTTP must have sent the same.
func (x exchange) mirror(schema jsontext.Value) (http.Header, error) {
	header := http.Header{}
	addParamHeaders(header, schema, x.body.get("arguments"))
	for name := range header {
		if got := x.header.Values(name); x.header != nil && (len(got) != 1 || decodeHeader(got[0]) != decodeHeader(header.Get(name))) {
			return nil, fmt.Errorf("the header %s is missing, or does not match the body", name)
		}
	}
	return header, nil
}

// checkHeaders refuses a stateless request whose headers and body disagree.
func checkHeaders(header http.Header, m *message) error {
	if !m.isRequest() || max(header.Get(revisionHeader), m.revision()) < stateless {
		return nil
	}
	want := map[string]string{methodHeader: m.method}
	if revision := m.revision(); revision != "" {
		want[revisionHeader] = revision
	}
	if subject, has := m.subject(); has {
		want[nameHeader] = subject
	}
	for name, value := range want {
		if got := header.Values(name); len(got) != 1 || decodeHeader(got[0]) != value {
			return fmt.Errorf("the header %s is missing, or does not match the body", name)
		}
	}
	return nil
}

// addParamHeaders mirrors the arguments that a schema marks with x-mcp-header.
func addParamHeaders(header http.Header, schema, arguments jsontext.Value) {
	values := membersOf(arguments)
	for _, property := range membersOf(membersOf(schema).get("properties")) {
		name, value := textOf(membersOf(property.value).get("x-mcp-header")), values.get(property.name)
		switch kind := value.Kind(); {
		case kind == '{':
			addParamHeaders(header, property.value, value)
		case name != "" && kind == '"':
			header.Set(paramHeader+name, encodeHeader(textOf(value)))
		case name != "" && (kind == '0' || kind == 't' || kind == 'f'):
			header.Set(paramHeader+name, string(value))
		}
	}
}

const encodedStart, encodedEnd = "=?base64?", "?="

func encodeHeader(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(text) != text || strings.HasPrefix(text, encodedStart) {
		return encodedStart + base64.StdEncoding.EncodeToString([]byte(text)) + encodedEnd
	}
	return text
}

func decodeHeader(text string) string {
	inner, starts := strings.CutPrefix(text, encodedStart)
	inner, ends := strings.CutSuffix(inner, encodedEnd)
	if decoded, err := base64.StdEncoding.DecodeString(inner); starts && ends && err == nil {
		return string(decoded)
	}
	return text
}
