package skills

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/policies/call"
)

const (
	maxOutput = 4 << 20
	// overrun is kept past the limit until it is scrubbed, so that the cut splits no secret.
	overrun = 256 << 10
)

// A capture keeps the start of a stream.
type capture struct {
	text []byte
	// full is called once no more fits.
	full func()
}

func (c *capture) Write(p []byte) (int, error) {
	room := maxOutput + overrun - len(c.text)
	if c.text = append(c.text, p[:min(len(p), room)]...); len(p) > room {
		c.full()
	}
	return len(p), nil
}

func (c *capture) isCut() bool { return len(c.text) == maxOutput+overrun }

// An output is what a run printed.
type output struct {
	*run
	stdout, stderr *capture
}

// shown is a stream as text, without secrets.
func (o output) shown(c *capture) string {
	text := o.Scrub(string(c.text))
	if c.isCut() {
		text = text[:max(0, len(text)-overrun)] + "\n" + cutNotice
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

const cutNotice = "[claw: the output is cut here, at 4 MiB]"

func (o output) text() (jsontext.Value, error) {
	result := object{"stdout": o.shown(o.stdout), "stderr": o.shown(o.stderr)}
	if o.stdout.isCut() {
		result["notice"] = "The skill printed more than 4 MiB, so it was ended and its output cut. Ask it for less."
	}
	return json.Marshal(result, json.Deterministic(true))
}

func (o output) json() (jsontext.Value, error) {
	value := jsontext.Value(bytes.TrimSpace(o.stdout.text))
	if !value.IsValid() {
		return nil, gateway.Failed(gateway.BadOutput, "the skill %s did not print one JSON value (it ended with: %s); have it print its logs to stderr", o.Name, o.lastLine(o.stdout))
	}
	err := value.Compact()
	return value, err
}

func (o output) jsonOrText() (jsontext.Value, error) {
	if value, err := o.json(); err == nil {
		return value, nil
	}
	return o.text()
}

// lastLine quotes the end of the first stream that has any.
func (o output) lastLine(streams ...*capture) string {
	for _, stream := range streams {
		if text := strings.TrimSpace(o.shown(stream)); text != "" {
			// Node follows an error with its stack, and its own version.
			if errors := regexp.MustCompile(`(?m)^\w*Error\b.*`).FindAllString(text, -1); errors != nil && strings.Contains(text, "\nNode.js v") {
				text = errors[len(errors)-1]
			}
			if text = text[strings.LastIndexByte(text, '\n')+1:]; len(text) > 600 {
				return call.Clip(text)
			}
			return text
		}
	}
	return "no output"
}

// log passes on the start of what the skill printed on stderr.
func (o output) log() {
	const maxLines = 200
	lines := strings.SplitN(strings.TrimSpace(o.shown(o.stderr)), "\n", maxLines+1)
	for i, line := range lines {
		if i == maxLines {
			line = fmt.Sprintf("[claw: its lines after the first %d are left out]", maxLines)
		}
		if line != "" {
			o.Log(line[:min(len(line), 2000)])
		}
	}
}
