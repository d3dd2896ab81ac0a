package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/hosts"
	"claw/gateway/server"
	"claw/gateway/wire"
)

func (c *cli) hookCommand() *cobra.Command {
	var userHome string
	cmd := &cobra.Command{
		Use:   "hook HOST",
		Short: "Answer one hook payload from stdin, without the gateway",
		Long: "Answer one hook payload from stdin, in this process. claw-hook does the same\nfaster, through the gateway. HOST is one of:\n  " +
			strings.Join(hosts.Names(), ", ") + ".",
		Args: operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			time.AfterFunc(wire.Deadline+time.Second, func() {
				os.Exit(wire.Failure(args[0], "the payload or the verdict did not come in time; ask the user to run: claw doctor").Print())
			})
			return exitError{code: c.answerHook(cmd, args[0], userHome).Print()}
		},
	}
	cmd.Flags().StringVar(&userHome, "user-home", os.Getenv("HOME"), "the user's home `folder`")
	return cmd
}

func (c *cli) answerHook(cmd *cobra.Command, host, userHome string) wire.Reply {
	request := wire.NewRequest(host, userHome)
	err := os.Setenv("HOME", userHome)
	if err == nil {
		request.Payload, err = wire.ReadPayload(time.Now().Add(wire.Deadline))
	}
	var stores *app.Stores
	if err == nil {
		stores, err = c.stores()
	}
	if err != nil {
		return wire.Failure(host, err.Error())
	}
	return (&app.Live{Stores: stores, File: c.config}).Hooks().Answer(cmd.Context(), request)
}

func (c *cli) serveCommand() *cobra.Command {
	var forHooks bool
	var listen, workspace string
	idle := config.Duration(30 * time.Minute)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the warm gateway",
		Long: `Run the gateway that claw-hook talks to. It reloads changed rules and settings
before the next call. Hooks start one themselves, so run this only to give it your
environment, to keep it under a service manager, or to serve MCP and the API over HTTP.`,
		Args: operands(0, 0),
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			live := &app.Live{Stores: stores, File: server.Address(stores.Home, c.config).Config, Records: true}
			s := server.Server{Live: live, ForHooks: forHooks, Idle: time.Duration(idle), Ready: func(socket string) {
				if _, err := live.Gateway(); err != nil {
					warn("every call is denied until this is mended: %v", err)
				}
				warn("listening on %s", socket)
			}}
			if s.Listen, s.Workspace, s.Warn = listen, config.Absolute(workspace), warn; !forHooks && listen != "" {
				var err error
				if s.HTTP, err = net.Listen("tcp", listen); err == nil {
					warn("MCP and the API are at http://%s, for tokens from claw token create; for the console, run: claw console", s.HTTP.Addr())
				} else if cmd.Flags().Changed("listen") {
					return fmt.Errorf("%w; give --listen a free address, such as %s", err, config.DefaultListen)
				} else {
					warn("nothing is served over HTTP: %v; give --listen a free address", err)
				}
			}
			return failed(s.Serve(ctx))
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", config.DefaultListen, "the `address` for MCP, the API and the console; empty for none")
	cmd.Flags().StringVar(&workspace, "workspace", ".", "the project's `folder`, for calls over HTTP")
	cmd.Flags().BoolVar(&forHooks, "for-hooks", false, "started by claw-hook, which passes the lock")
	cmd.Flags().Var(&idle, "idle", "with --for-hooks, end after this long without a call")
	cmd.Flags().Lookup("for-hooks").Hidden, cmd.Flags().Lookup("idle").Hidden = true, true
	return cmd
}

func (c *cli) consoleCommand() *cobra.Command {
	return &cobra.Command{
		Use: "console", Short: "Open the web console, with a link that works once", Args: operands(0, 0),
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			address := server.Address(stores.Home, c.config)
			open := func() error {
				link, err := server.ConsoleLink(address)
				if err != nil {
					return err
				}
				if c.report(map[string]string{"url": link}, "%s", link); term.IsTerminal(stdinFD) && !c.json {
					_ = exec.Command(cmp.Or(map[string]string{"darwin": "open"}[runtime.GOOS], "xdg-open"), link).Start() // the link has been printed
				}
				return c.out.flush()
			}
			if err := open(); !errors.Is(err, wire.ErrNoGateway) {
				return failed(err)
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			opened := make(chan error, 1)
			s := server.Server{Live: &app.Live{Stores: stores, File: address.Config, Records: true}, Idle: time.Hour, Warn: warn, Ready: func(string) {
				warn("no gateway was running, so this is one until you press Ctrl-C")
				go func() { opened <- open() }()
			}}
			if err := s.Serve(ctx); err != nil {
				return failed(err)
			}
			return failed(<-opened)
		}),
	}
}

func (c *cli) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "End the gateway; the next hook starts another", Args: operands(0, 0),
		RunE: func(*cobra.Command, []string) error {
			home, err := config.FindHome(c.home)
			if err != nil {
				return err
			}
			pid, err := server.Stop(server.Address(home, c.config))
			if result := map[string]any{"stopped": pid != 0}; pid != 0 {
				c.report(result, "stopped the gateway (process %d)", pid)
			} else if err == nil {
				c.report(result, "no gateway is running")
			}
			return failed(err)
		},
	}
}
