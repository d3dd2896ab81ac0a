// Command claw is a policy-first security gateway for AI agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/gateway/config"
	"claw/policies/call"
	"claw/secrets"
)

// The exit codes.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitDenied  = 3
	exitWaiting = 4
)

// An exitError carries an exit code. Without a cause, all has been said already.
// Any other error is one of usage or configuration.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// failed marks an error as a failure of the work itself.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitFailed, err}
}

func main() {
	secrets.ServeKeyringChild()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300) // the live heap is a few MB, and would be collected every few calls
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(400 << 20) // but a large call must not take four times its due
	}
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	c := &cli{out: newOutput(stdout{}), alarm: warn}
	root := c.root()
	root.SetArgs(args)
	err := root.ExecuteContext(context.Background())
	status.show("")
	if flushed := c.out.flush(); err == nil {
		err = failed(flushed)
	}
	if c.opened != nil {
		_ = c.opened.Close() // every record was synced when it was written
	}
	return complain(err)
}

// complain prints an error, and returns its exit code.
func complain(err error) int {
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitUsage, err}
	}
	if exit.cause != nil {
		warn("error: %v", withRemedy(exit.cause))
	}
	return exit.code
}

// withRemedy words the bare error for a missing file.
func withRemedy(err error) error {
	missing, bare := err.(*os.PathError) //nolint:errorlint // a wrapped one has been worded
	if !bare || !errors.Is(err, os.ErrNotExist) {
		return err
	}
	dir := filepath.Dir(missing.Path)
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("the folder %s does not exist; create it, or correct the path %s", dir, missing.Path)
	}
	return fmt.Errorf("%s does not exist; correct the path", missing.Path)
}

// warn prints one line on stderr.
func warn(format string, args ...any) {
	status.show("")
	fmt.Fprintln(os.Stderr, "claw: "+call.Printable(fmt.Sprintf(format, args...)))
}

// interruptible returns a context that ends on Ctrl-C, for commands that must
// clean up first.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// cli holds the flags that every command takes.
type cli struct {
	home, config string
	json         bool
	out          *output
	opened       *app.Stores
	alarm        func(format string, args ...any)
}

func (c *cli) root() *cobra.Command {
	root := group("claw", "Judge an AI agent's tool calls by Rego rules: allow, deny or ask a person",
		c.initCommand(), c.policyCommand(), c.callCommand(), c.approvalsCommand(), c.auditCommand(), c.secretCommand(),
		c.installCommand(true), c.installCommand(false), c.doctorCommand(), c.hookCommand(), c.serveCommand(), c.stopCommand(),
		c.mcpCommand(), c.tokenCommand(), c.execCommand(), c.toolsCommand(), c.consoleCommand(), c.databaseCommand())
	root.Long = root.Short + ".\n\nExit codes: 0 done, 1 failed, 2 usage or configuration, 3 denied, 4 waiting for approval."
	root.Version = version()
	root.AddCommand(packagers...)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see: %s --help", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&c.home, "home", "", "claw's folder (default $CLAW_HOME, or ~/.claw)")
	flags.StringVar(&c.config, "config", "", "the claw.yaml to use (default the one in claw's folder)")
	flags.BoolVar(&c.json, "json", false, "print JSON: one object, or one a line for a list")
	addHelp(root)
	return root
}

// group is a command that only holds others. A word that names none is an error.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2, RunE: helpOrRefuse}
	cmd.AddCommand(commands...)
	return cmd
}

func helpOrRefuse(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || !cmd.HasSubCommands() {
		cmd.InitDefaultHelpFlag()
		return cmd.Help()
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("%s has no command %q; did you mean %q?", cmd.CommandPath(), args[0], near[0])
	}
	return fmt.Errorf("%s has no command %q; see: %[1]s --help", cmd.CommandPath(), args[0])
}

// addHelp adds cobra's help and completion, which by themselves exit 0 on an unknown word.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args, cmd.RunE = cobra.ArbitraryArgs, helpOrRefuse
		case "help":
			cmd.RunE = func(_ *cobra.Command, args []string) error {
				topic, rest, _ := root.Find(args) // a group takes any word
				return helpOrRefuse(topic, rest)
			}
		}
	}
}

// offer has the shell complete a flag's value.
func offer(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flag was just added
}

// operands accepts between least and most operands. Its error never repeats
// them, since one may be a secret.
func operands(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of operands; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func (c *cli) stores() (*app.Stores, error) {
	if c.opened != nil {
		return c.opened, nil
	}
	home, err := config.FindHome(c.home)
	if err == nil {
		c.opened, err = app.OpenStores(home, c.config, func(format string, args ...any) { c.alarm(format, args...) })
	}
	return c.opened, err
}

// A handler is a command's work, given what it needs.
type handler[T any] func(cmd *cobra.Command, with T, args []string) error

func (c *cli) withStores(handle handler[*app.Stores]) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		stores, err := c.stores()
		if err != nil {
			return err
		}
		return handle(cmd, stores, args)
	}
}

// withQueue is withStores for a command that a machine under a team's gateway has no use for.
func (c *cli) withQueue(handle handler[*app.Stores]) func(*cobra.Command, []string) error {
	return c.withStores(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
		if stores.Team != nil {
			return fmt.Errorf("requests and tokens are the team's, and this machine can only ask; log in at %s", stores.Team.Console())
		}
		return handle(cmd, stores, args)
	})
}

func (c *cli) withApp(handle handler[*app.App]) func(*cobra.Command, []string) error {
	return c.withStores(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
		a, err := app.New(stores, c.config)
		if err != nil {
			return err
		}
		return handle(cmd, a, args)
	})
}
