package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/mcp"
	"claw/gateway/process"
	"claw/gateway/server"
	"claw/policies/call"
)

// serverFlags describe a server that is not in claw.yaml.
type serverFlags struct {
	name, url    string
	env, headers []string
	keys         map[string]string
}

func (c *cli) mcpCommand() *cobra.Command {
	var flags serverFlags
	var wait config.Duration
	caller := call.Call{Host: "mcp"}
	cmd := &cobra.Command{
		Use:   "mcp [SERVER | --url URL | -- COMMAND…]",
		Short: "Be an MCP server on stdio, in front of others",
		Long: `Judge each call that an MCP client makes. With a command, a URL or the name of a
configured server, claw stands in for that one server. Otherwise it serves all
configured servers and skills as one, with tools named server__tool.

A server gets PATH, HOME and a few more variables. Name any others with --env.`,
		Example: "  claw mcp -- npx -y @modelcontextprotocol/server-filesystem .",
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
			live := &app.Live{Stores: stores, File: server.Address(stores.Home, c.config).Config}
			a, _, err := live.Current()
			if err != nil {
				return err
			}
			var offer mcp.Offer
			if offer.Server, err = flags.server(a, args, cmd.ArgsLenAtDash() >= 0); err != nil {
				return err
			}
			caller.User, caller.Cwd, caller.Session = app.User(), config.Absolute("."), cmp.Or(caller.Session, "mcp-"+process.Parent())
			caller.Workspace = config.Absolute(caller.Workspace)
			ctx, stop := interruptible(cmd)
			defer stop()
			go app.KeepUp(ctx, live.Loaded)
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the servers are closed before claw ends
			return failed(live.MCP(time.Duration(wait), warn).ServeStdio(ctx, offer, caller, os.Stdin, os.Stdout))
		}),
	}
	set := cmd.Flags()
	set.StringVar(&flags.url, "url", "", "the `URL` of a remote server")
	set.StringVar(&flags.name, "name", "", "the server's `name`, for rules and the log (default from its program or host)")
	set.StringArrayVar(&flags.env, "env", nil, "a variable for the command: `NAME` to pass it on, or NAME=VALUE")
	set.StringArrayVar(&flags.headers, "header", nil, "a header for the remote server, as `'NAME: VALUE'`")
	set.StringToStringVar(&flags.keys, "secret", nil, "a variable or header from the keyring, as `NAME=mcp.ENTRY`")
	set.Var(&wait, "wait", "how long a held call waits for a person (default approvals.wait)")
	set.StringVar(&caller.Workspace, "workspace", ".", "the project's `folder`")
	set.StringVar(&caller.Agent, "agent", "", "the agent's `name` (default the client's own)")
	set.StringVar(&caller.Session, "session", "", "the session's `id` (default one for each client process)")
	return cmd
}

// server returns the one server to stand in for, or nil for all.
func (f serverFlags) server(a *app.App, args []string, isCommand bool) (*mcp.Server, error) {
	switch wrapped := isCommand || f.url != ""; {
	case !wrapped && (len(args) > 1 || f.name != "" || f.env != nil || f.headers != nil || f.keys != nil):
		return nil, errors.New("put -- before the server's command, or give --url; see: claw mcp --help")
	case !wrapped && len(args) == 1:
		return a.Server(args[0])
	case !wrapped:
		return nil, nil
	}
	entry := config.Server{Command: args, URL: f.url, Env: map[string]string{}, Headers: map[string]string{}}
	for _, variable := range f.env {
		if name, value, given := strings.Cut(variable, "="); given {
			entry.Env[name] = value
		} else {
			entry.PassEnv = append(entry.PassEnv, name)
		}
	}
	for i, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return nil, fmt.Errorf("--header number %d has no name; write it as 'NAME: VALUE'", i+1)
		}
		entry.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return a.Wrap(f.name, entry, f.keys)
}
