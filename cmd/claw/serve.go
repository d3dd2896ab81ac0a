package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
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
		Args: operands(1, 1), ValidArgs: hosts.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			time.AfterFunc(wire.Deadline+time.Second, func() {
				os.Exit(wire.Failure(args[0], "the payload or the verdict did not come in time; ask the user to run: claw doctor").Print())
			})
			return exitError{code: c.answerHook(cmd, args[0], userHome).Print()}
		},
	}
	userHomeFlag(cmd, &userHome)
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
	var web server.Web
	var workspace string
	idle := config.Duration(30 * time.Minute)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the warm gateway",
		Long: `Run the gateway that claw-hook talks to. It reloads changed rules and settings
before the next call. Hooks start one themselves, so run this only to give it your
environment, to keep it under a service manager, or to serve MCP, the API or a
team over HTTP. With --json, its output is JSON lines.`,
		Args:    operands(0, 0),
		Example: "  claw serve\n  claw serve --json --listen :7717 --tls-cert cert.pem --tls-key key.pem",
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, _ []string) (err error) {
			ctx, stop := interruptible(cmd)
			defer stop()
			s := c.newServer(stores)
			s.ForHooks, s.Idle, s.Workspace = forHooks, time.Duration(idle), config.Absolute(workspace)
			if !forHooks && web.Address != "" {
				if s.HTTP, err = web.Listen(); err != nil && (cmd.Flags().Changed("listen") || web.Cert != "" || stores.DB.Shared()) {
					return err
				} else if err != nil {
					s.Log.Warn("nothing is served over HTTP", "error", err.Error())
				}
			}
			s.Ready = func(socket string) {
				if s.HTTP == nil {
					s.Log.Info("listening", "socket", socket)
				} else {
					s.Log.Info("listening", "socket", socket, "url", s.HTTP.URL())
				}
				if stores.DB.Shared() {
					go warnOfRights(ctx, stores, s.Log)
				}
			}
			return failed(s.Serve(ctx))
		}),
	}
	cmd.Flags().StringVar(&web.Address, "listen", config.DefaultListen, "the `address` for MCP, the API, the console and metrics; empty for none")
	cmd.Flags().StringVar(&web.Cert, "tls-cert", "", "serve HTTPS with the certificate in this `file`, which is read again when it changes")
	cmd.Flags().StringVar(&web.Key, "tls-key", "", "that certificate's key `file`")
	cmd.Flags().BoolVar(&web.BehindProxy, "behind-proxy", false, "a proxy does the TLS, so serve plain HTTP beyond loopback too")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.Flags().StringVar(&workspace, "workspace", ".", "the project's `folder`, for calls over HTTP")
	cmd.Flags().BoolVar(&forHooks, "for-hooks", false, "started by claw-hook, which passes the lock")
	cmd.Flags().Var(&idle, "idle", "with --for-hooks, end after this long without a call")
	cmd.Flags().Lookup("for-hooks").Hidden, cmd.Flags().Lookup("idle").Hidden = true, true
	return cmd
}

func (c *cli) newServer(stores *app.Stores) *server.Server {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	if c.json {
		log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	c.alarm = func(format string, args ...any) { log.Error(fmt.Sprintf(format, args...)) }
	return &server.Server{Live: &app.Live{Stores: stores, File: server.Address(stores.Home, c.config).Config, Records: true}, Log: log, Idle: time.Hour}
}

func warnOfRights(ctx context.Context, stores *app.Stores, log *slog.Logger) {
	if can, _ := stores.DB.CanRewriteLog(ctx); can { // a database that is down has been reported
		log.Warn("this database role can change and delete audit rows; give gateways one of their own with: claw database setup --role ROLE")
	}
}

func (c *cli) consoleCommand() *cobra.Command {
	return &cobra.Command{
		Use: "console", Short: "Open the web console, with a link that works once", Args: operands(0, 0),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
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
			s := c.newServer(stores)
			s.Ready = func(string) {
				warn("no gateway was running, so this is one until you press Ctrl-C")
				go func() { opened <- open() }()
			}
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
