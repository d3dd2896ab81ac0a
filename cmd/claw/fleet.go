package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/review"
)

func (c *cli) bundleCommand() *cobra.Command {
	var key, file, revision string
	cmd := &cobra.Command{
		Use: "bundle [DIR] --key KEY", Short: "Test a policy, and sign it as an OPA bundle for a team", Args: operands(0, 1),
		Long: `Pack the rules, their data and the policy's part of claw.yaml, from DIR or else the
configuration's folder. It refuses while a test fails, or there is none.`,
		Example: "  openssl genpkey -algorithm ed25519 -out bundle.pem\n  openssl pkey -in bundle.pem -pubout -out bundle.pub\n  claw policy bundle ./team --key bundle.pem",
		RunE: c.withApp(func(cmd *cobra.Command, own *app.App, args []string) error {
			from := config.Credential(key)
			if _, isRef := from.Ref(); key == "" {
				return errors.New("give --key the private key to sign with; see: claw policy bundle --help")
			} else if !isRef {
				from = config.Credential(config.Absolute(key))
			}
			private, err := own.Credential(cmd.Context(), "--key", from)
			if err != nil {
				return err
			}
			suite, err := review.SuiteToBundle(own.Stores, c.config, args)
			if err != nil {
				return err
			}
			report, err := review.Run(cmd.Context(), []review.Suite{suite})
			if report.Failed > 0 && !c.json {
				c.printReport(report, testFlags{quiet: true})
			}
			if err != nil || report.Failed > 0 {
				return failed(fmt.Errorf("no bundle was written: %w", cmp.Or(err, errors.New("tests fail; mend them first"))))
			}
			packed, err := suite.Trial.Engine.WriteBundle(private, cmp.Or(revision, time.Now().UTC().Format(time.RFC3339)), []byte(suite.Config.PolicySettings()))
			if err != nil {
				return err
			} else if err := maybe.WriteFile(file, packed, 0o644); err != nil {
				return failed(err)
			}
			c.report(map[string]any{"file": file, "passed": report.Passed}, "%d passed; wrote %s", report.Passed, file)
			return nil
		}),
	}
	cmd.Flags().StringVar(&key, "key", "", "the private `key` in PEM: a file, or a secret's source such as env:BUNDLE_KEY")
	cmd.Flags().StringVarP(&file, "output", "o", "bundle.tar.gz", "the `file` to write")
	cmd.Flags().StringVar(&revision, "revision", "", "its `name` in the log, such as a commit (default the time)")
	return cmd
}

func (c *cli) databaseCommand() *cobra.Command {
	var role string
	setup := &cobra.Command{
		Use: "setup", Short: "Create or upgrade the tables, and give the gateways' role its rights", Args: operands(0, 0),
		Long:    "Run this with the owner's URL under database: once, and after each upgrade. The role\ncan then add to the audit log, and cannot change or delete any of it.",
		Example: "  DATABASE_URL=postgres://owner@db/claw claw database setup --role claw_gateway",
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			if !stores.DB.Shared() {
				return errors.New("no database is configured; add database: postgres://… to claw.yaml")
			} else if role == "" {
				return errors.New("name the gateways' role with --role")
			} else if err := stores.DB.Grant(cmd.Context(), role); err != nil {
				return failed(err)
			}
			c.report(map[string]string{"role": role}, "the tables are ready, and %s can add to the log but not change it", role)
			return failed(stores.RecordSetup("set the database up for the role " + role))
		}),
	}
	setup.Flags().StringVar(&role, "role", "", "the PostgreSQL `role` that gateways connect as")
	return group("database", "Set up a fleet's PostgreSQL database", setup)
}
