//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

// A model is a script in place of a language model. It makes each of its tool
// calls in turn, in whichever API it is asked, and then says that it is done.
type model struct {
	*httptest.Server
	mu     sync.Mutex
	script []toolCall
	calls  int
	// heard is the last request, which holds the results of all the calls.
	heard string
}

type toolCall struct {
	name string
	args object
}

func newModel(t *testing.T) *model {
	m := &model{}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *model) plan(script ...toolCall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.heard = script, ""
}

func (m *model) lastHeard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heard
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	var next *toolCall
	if strings.Contains(string(body), `"tools":[{`) { // hosts also ask for titles and the like
		if m.heard = string(body); len(m.script) > 0 {
			next, m.script, m.calls = &m.script[0], m.script[1:], m.calls+1
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range m.events(r.URL.Path, next) {
		text, _ := json.Marshal(event)
		if event["type"] != nil {
			_, _ = fmt.Fprintf(w, "event: %s\n", event["type"])
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", text)
	}
}

func (m *model) events(path string, next *toolCall) []object {
	id, name, args := fmt.Sprint("call", m.calls), "", []byte(nil)
	if next != nil {
		name = next.name
		args, _ = json.Marshal(next.args)
	}
	pick := func(withCall, withText any) any {
		if next != nil {
			return withCall
		}
		return withText
	}
	switch {
	case strings.HasSuffix(path, "/messages"):
		return []object{
			{"type": "message_start", "message": object{"id": "m" + id + name, "role": "assistant", "content": []any{}, "model": "m", "usage": object{"input_tokens": 1, "output_tokens": 1}}},
			{"type": "content_block_start", "index": 0, "content_block": pick(object{"type": "tool_use", "id": id, "name": name, "input": object{}}, object{"type": "text", "text": ""})},
			{"type": "content_block_delta", "index": 0, "delta": pick(object{"type": "input_json_delta", "partial_json": string(args)}, object{"type": "text_delta", "text": "done"})},
			{"type": "content_block_stop", "index": 0},
			{"type": "message_delta", "delta": object{"stop_reason": pick("tool_use", "end_turn")}, "usage": object{"output_tokens": 1}},
			{"type": "message_stop"},
		}
	case strings.HasSuffix(path, "/responses"):
		return []object{
			{"type": "response.output_item.done", "item": pick(
				object{"type": "function_call", "call_id": id, "name": name, "arguments": string(args)},
				object{"type": "message", "role": "assistant", "content": []any{object{"type": "output_text", "text": "done"}}})},
			{"type": "response.completed", "response": object{"id": id}},
		}
	case strings.HasSuffix(path, "/chat/completions"):
		delta := pick(object{"tool_calls": []any{object{"index": 0, "id": id, "type": "function", "function": object{"name": name, "arguments": string(args)}}}}, object{"content": "done"})
		return []object{
			{"id": id, "choices": []any{object{"index": 0, "delta": delta}}},
			{"id": id, "choices": []any{object{"index": 0, "delta": object{}, "finish_reason": pick("tool_calls", "stop")}}},
		}
	}
	part := pick(object{"functionCall": object{"name": name, "args": json.RawMessage(args)}}, object{"text": "done"})
	return []object{{"candidates": []any{object{"content": object{"role": "model", "parts": []any{part}}, "finishReason": "STOP"}}}}
}
