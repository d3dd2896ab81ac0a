package main

import (
	"strings"

	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/gateway/config"
)

func (c *cli) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starting configuration, with one rule and its cases",
		Long:  "Write a commented claw.yaml, one rule and its cases into claw's folder, or DIR.\nNo file is overwritten.",
		Args:  operands(0, 1),
		RunE: c.withStores(func(_ *cobra.Command, stores *app.Stores, args []string) error {
			dir := append(args, string(stores.Home))[0]
			files, err := config.Start(dir)
			for _, file := range files {
				if file.Written {
					c.report(file, "wrote %s", file.File)
				} else {
					c.report(file, "kept  %s", file.File)
				}
			}
			if err == nil && !c.json {
				c.out.line("next: claw policy test %s", strings.Join(args, ""))
			}
			return failed(err)
		}),
	}
}
