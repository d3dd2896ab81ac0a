package sandbox

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"time"
)

// proxyAddress is where a program finds the proxy. Nothing listens there: the
// supervisor makes each connection.
const proxyAddress = "127.0.0.1:3128"

var proxyVariables = []string{
	"http_proxy=http://" + proxyAddress, "https_proxy=http://" + proxyAddress,
	"HTTP_PROXY=http://" + proxyAddress, "HTTPS_PROXY=http://" + proxyAddress, "NODE_USE_ENV_PROXY=1",
}

// proxy serves one HTTP request or one tunnel. It follows no redirect, so each comes back to be judged.
func proxy(ctx context.Context, client net.Conn, dial Dialer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	limited := &io.LimitedReader{R: client, N: http.DefaultMaxHeaderBytes}
	in := bufio.NewReader(limited)
	request, err := http.ReadRequest(in)
	if err != nil || request.URL.Host == "" {
		refuse(client, in, errors.New("the sandbox's proxy takes CONNECT, or a request with a whole URL"))
		return
	}
	limited.N = math.MaxInt64
	method, target := request.Method, request.URL.String()
	if method == http.MethodConnect {
		method, target = "", "https://"+request.URL.Host
	}
	server, err := dial(ctx, method, target)
	if err != nil {
		refuse(client, in, err)
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if method == "" {
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // if it fails, so do the copies
		go func() {
			_, _ = io.Copy(server, in)
			if half, ok := server.(*net.TCPConn); ok {
				_ = half.CloseWrite()
			}
		}()
		_, _ = io.Copy(client, server)
		return
	}
	upstream := server
	if request.URL.Scheme == "https" {
		upstream = tls.Client(server, &tls.Config{ServerName: request.URL.Hostname()})
	}
	request.Close = true
	request.Header.Del("Proxy-Connection")
	go request.Write(upstream) //nolint:errcheck // the response tells
	_, _ = io.Copy(client, upstream)
}

// refuse answers 502 if the server could not be reached, and otherwise 403.
func refuse(client net.Conn, unread io.Reader, cause error) {
	status := http.StatusForbidden
	if _, unreachable := errors.AsType[net.Error](cause); unreachable {
		status = http.StatusBadGateway
	}
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s (claw)\r\nClaw-Error: 1\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), len(cause.Error()), cause)
	// Closing with a body unread would reset the connection, and lose the answer.
	_ = client.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.Copy(io.Discard, unread)
}
