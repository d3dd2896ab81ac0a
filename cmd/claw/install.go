package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/install"
	"claw/gateway/server"
	"claw/secrets"
)

func userHomeFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "user-home", os.Getenv("HOME"), "the home `folder` of the user to guard")
	cmd.Flag("user-home").DefValue = "$HOME" // or the man pages would name the builder's
}

func (c *cli) targetFlags(cmd *cobra.Command, t *install.Target) {
	userHomeFlag(cmd, &t.UserHome)
	cmd.Flags().StringVar(&t.Root, "root", "/", "the `folder` that machine-wide settings lie under")
}

// complete fills in the rest of a target.
func (c *cli) complete(t *install.Target, stores *app.Stores) (err error) {
	t.Gateway, t.Getenv = server.Address(stores.Home, c.config), os.Getenv
	if t.UserHome == "" {
		return errors.New("the user's home folder is not known; set HOME, or pass --user-home")
	}
	t.UserHome, err = filepath.Abs(t.UserHome)
	return err
}

func (c *cli) installCommand(adding bool) *cobra.Command {
	var t install.Target
	var dryRun bool
	cmd := &cobra.Command{
		Use: "uninstall HOST", Short: "Take claw out of a host's settings", Args: operands(1, 1), ValidArgs: install.Names(),
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
			err := c.complete(&t, stores)
			if err == nil && adding {
				t.Hook, err = c.prepareInstall(cmd, stores, t, dryRun)
			}
			if err != nil {
				return err
			}
			keyring := secrets.Keyring{Owner: config.Identity(stores.Home, c.config), Dir: stores.Home.Keyring()}
			if a, err := app.New(stores, c.config); err == nil { // a broken one must not bar uninstalling
				keyring = a.Keyring
			}
			t.ReadKey = func(entry string) (string, error) {
				return keyring.Get(cmd.Context(), secrets.Ref{Source: "keyring", Path: entry})
			}
			plan, err := install.NewPlan(args[0], t, adding)
			if err != nil {
				return err
			}
			if !dryRun {
				keeper := secrets.Keeper{Scrubber: stores.Scrubber, Sources: map[string]secrets.Source{"keyring": keyring}}
				if err := plan.ApplyWithKeys(cmd.Context(), keeper, adding); err != nil {
					return failed(err)
				}
				// Under sudo, the record would leave the user a log that only root can write.
				if len(plan.Changes) > 0 && !t.Managed {
					if err := stores.RecordSetup("ran " + cmd.CommandPath() + " " + args[0]); err != nil {
						warn("%v", err)
					}
				}
			}
			for _, key := range plan.Keys {
				stores.Scrubber.Know(key.Name, key.Value) // a dry run shows their lines
			}
			c.printPlan(plan, dryRun)
			if !adding || dryRun {
				return nil
			}
			project, _ := os.Getwd() // without one, only the user's settings are checked
			return c.printFindings(install.Bypasses(args[0], t, project), "claw now guards new sessions of "+args[0]+". Check it with: "+stores.Command()+" doctor")
		}),
	}
	if adding {
		cmd.Use, cmd.Short = "install HOST", "Guard a host's tool calls"
		cmd.Flags().BoolVar(&t.MoveServers, "mcp", false, "also move its MCP servers behind claw, and their keys into the keyring")
	}
	cmd.Long = cmd.Short + ". Your other settings and comments stay.\nHOST is one of: " + strings.Join(install.Names(), ", ") + "."
	c.targetFlags(cmd, &t)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes, but make none")
	cmd.Flags().BoolVar(&t.Managed, "managed", false, "use the machine-wide settings, which a project cannot switch off")
	return cmd
}

// prepareInstall returns the hook's path, once the policy is known to load.
func (c *cli) prepareInstall(cmd *cobra.Command, stores *app.Stores, t install.Target, dryRun bool) (string, error) {
	if t.Managed && os.Getenv("SUDO_USER") != "" && (c.home == "" || !cmd.Flags().Changed("user-home")) {
		return "", errors.New("under sudo, say whom to guard: --home ~/.claw --user-home ~")
	}
	if t.Managed && t.MoveServers {
		return "", errors.New("MCP servers are the user's own; run --mcp without --managed")
	}
	a, err := app.New(stores, c.config)
	if err == nil {
		_, err = a.Gateway()
	}
	if err != nil {
		return "", err
	}
	if a.Config.Mode == "observe" {
		warn("NOTHING WILL BE ENFORCED until you remove mode: observe from %s", a.Config.File)
	}
	if !dryRun && !t.Managed {
		a.CheckSecrets(cmd.Context(), nil) // their fingerprints are for a gateway that cannot fetch them
	}
	return install.FindHook()
}

func (c *cli) printPlan(plan *install.Plan, dryRun bool) {
	if c.json {
		files := []string{}
		for _, change := range plan.Changes {
			files = append(files, change.File)
		}
		c.out.json(map[string]any{"changed": files, "notes": plan.Notes, "dry_run": dryRun})
		return
	}
	for _, change := range plan.Changes {
		switch {
		case dryRun && change.Before == "" && strings.HasSuffix(change.File, ".js"):
			c.out.line("would write %s", change.File)
		case dryRun:
			for line := range strings.Lines(string(diff.Diff(change.File, []byte(change.Before), change.File, []byte(change.After)))) {
				// The lines around a change may hold the host's own keys.
				c.out.line("%s", c.opened.Log.Masker.MaskText(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
			}
		case change.After == "":
			c.out.line("removed %s", change.File)
		default:
			c.out.line("wrote %s", change.File)
		}
	}
	if len(plan.Changes) == 0 {
		c.out.line("nothing to change")
	}
	for _, note := range plan.Notes {
		c.out.line("%s", note)
	}
}

func (c *cli) doctorCommand() *cobra.Command {
	var t install.Target
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Prove that each host is guarded, and name what would bypass it",
		Long: `Send a harmless probe through each installed hook, show when each host last called,
and name what would bypass claw for a session in this folder. A problem exits 1.`,
		Args: operands(0, 0),
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			project, err := os.Getwd()
			if err = errors.Join(err, c.complete(&t, stores)); err != nil {
				return err
			}
			return c.printFindings(install.Examine(cmd.Context(), stores, t, project), "")
		}),
	}
	c.targetFlags(cmd, &t)
	return cmd
}

func (c *cli) printFindings(findings []install.Finding, ifNone string) error {
	for _, f := range findings {
		status := f.Status
		if status == "problem" {
			status = "PROBLEM"
		}
		if c.report(f, "%-8s %-12s %s", status, f.Subject, f.Message); f.Fix != "" && !c.json {
			c.out.line("%21s fix: %s", "", f.Fix)
		}
	}
	if install.HasProblem(findings) {
		return exitError{code: exitFailed}
	}
	if ifNone != "" && !c.json {
		c.out.line("%s", ifNone)
	}
	return nil
}
