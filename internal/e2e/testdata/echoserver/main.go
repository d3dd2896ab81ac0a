// Command echoserver is the yardstick for the MCP gateway: a server that answers a
// call with its argument, and parses nothing.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
)

func main() {
	for in := bufio.NewReaderSize(os.Stdin, 64<<10); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		_, id, isRequest := bytes.Cut(line, []byte(`"id":`))
		id = id[:max(0, bytes.IndexAny(id, ",}"))]
		if _, text, isCall := bytes.Cut(line, []byte(`"text":"`)); isCall {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"%s"}]}}`+"\n", id, text[:bytes.LastIndexByte(text, '"')])
		} else if isRequest {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"},`+
				`"tools":[{"name":"read_file","inputSchema":{"type":"object","properties":{"path":{"type":"string"},"text":{"type":"string"}}}}]}}`+"\n", id)
		}
	}
}
