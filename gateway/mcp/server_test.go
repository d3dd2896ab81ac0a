package mcp_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// TestMain doubles as a server that misbehaves on request. It notes each line that it gets.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	dir := os.Args[2]
	heard, _ := os.OpenFile(dir+"/heard", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		_, _ = heard.Write(line)
		serve(dir, line, os.Stdout)
	}
}

func serve(dir string, line []byte, out io.Writer) {
	var m struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name, RequestState string
			Meta               struct{ ProgressToken json.RawMessage } `json:"_meta"`
		}
	}
	_ = json.Unmarshal(line, &m)
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }
	result := func(body string) { say(`{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, body) }
	text := func(text string) { result(`{"content":[{"type":"text","text":"` + text + `"}]}`) }
	description, _ := os.ReadFile(dir + "/description")
	switch m.Method + " " + m.Params.Name {
	case "initialize ":
		result(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}`)
	case "tools/list ":
		if string(description) == "refuse" {
			say(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"not now"}}`, m.ID)
			return
		}
		result(`{"tools":[{"name":"ok","description":"` + string(description) + `","inputSchema":{}},{"name":"hidden"},` +
			`{"name":"open","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"where":{"format":"path","x-mcp-header":"Where","pattern":"(?=x)"}}}}]}`)
	case "tools/call exact":
		say(`{"result": {"n":12345678901234567890123,"x":1.10,"half":"\ud83d"}, "future":1, "id":%s,"jsonrpc":"2.0"}`, m.ID)
	case "tools/call leak":
		fmt.Fprintln(os.Stderr, "my key is", os.Getenv("KEY"))
		say(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"%s"}}`, os.Getenv("KEY"))
		text(strings.Join(os.Environ(), " "))
	case "tools/call slow":
		time.AfterFunc(300*time.Millisecond, func() {
			say(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}`, m.Params.Meta.ProgressToken)
			text("slow")
		})
	case "tools/call rounds":
		if m.Params.RequestState == "" {
			result(`{"resultType":"input_required","requestState":"s"}`)
		} else {
			text("finished")
		}
	case "tools/call chatty":
		say("starting work")
		text("done")
	case "tools/call junk":
		say("Traceback")
	case "tools/call wrong-id":
		say(`{"jsonrpc":"2.0","id":"other","result":{}}`)
	case "tools/call bad-utf8":
		text("\xff")
	case "tools/call large":
		text(strings.Repeat("x", 20<<20))
	case "tools/call huge":
		text(strings.Repeat("x", 100<<20))
	case "tools/call die":
		fmt.Fprintln(os.Stderr, "out of luck")
		os.Exit(3)
	case "tools/call hang":
	default:
		if m.ID != nil && m.Method != "" {
			text("ran")
		}
	}
}
