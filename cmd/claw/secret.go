package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"claw/gateway/app"
	"claw/policies/document"
	"claw/secrets"
)

func (c *cli) secretCommand() *cobra.Command {
	return group("secret", "Store and check the secrets that tools use", c.setSecret(), c.listSecrets(), c.checkSecrets(), c.removeSecret(), c.importSecrets())
}

func (c *cli) setSecret() *cobra.Command {
	return &cobra.Command{
		Use:   "set NAME",
		Short: "Store a value, read from a prompt or stdin",
		Long: `Store the value of the secret NAME where claw.yaml says it is kept. Any other
NAME becomes an entry of the keyring, to be named as keyring:NAME. The value is
read from a prompt or stdin, never from the command line.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.Contains(args[0], "=") {
				return errors.New("give only the secret's name; its value is read from a prompt or stdin, since others can see a command line")
			}
			return nil
		},
		RunE: c.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			secret := a.Secret(args[0])
			value, err := readSecret(secret.Name)
			if err != nil {
				return err
			}
			if err := a.SetSecret(cmd.Context(), secret, value); err != nil {
				return failed(err)
			}
			if c.report(secret, "stored %s in %s", secret.Name, secret.From); !secret.Configured && !c.json {
				c.out.line("to give it to a skill, add under secrets in claw.yaml:  NAME: {from: %q, skills: [SKILL]}", secret.From)
			}
			return nil
		}),
	}
}

func (c *cli) importSecrets() *cobra.Command {
	return &cobra.Command{
		Use: "import FILE", Short: "Store the keys in a .env file, as claw secret set would", Args: operands(1, 1),
		RunE: c.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			text, err := document.ReadText(args[0])
			if err != nil {
				return err
			}
			variables, err := secrets.ParseDotenv(args[0], string(text))
			var stored, unbound []string
			for _, v := range variables {
				secret := a.Secret(v.Name)
				if secret.From.Source == "env" {
					c.report(map[string]any{"name": v.Name, "stored": false}, "left out %s, which claw.yaml takes from the environment; change its from to keyring:%[1]s first", v.Name)
				} else if v.Value == "" || !secret.Configured && !secrets.IsKey(v.Name, v.Value) { // or a word such as production would be scrubbed everywhere
					c.report(map[string]any{"name": v.Name, "stored": false}, "left out %s, which does not look like a key; if it is one, use: claw secret set %[1]s", v.Name)
				} else if err := a.SetSecret(cmd.Context(), secret, v.Value); err != nil {
					return failed(err)
				} else {
					c.report(map[string]any{"name": secret.Name, "stored": true, "from": secret.From}, "stored %s in %s", secret.Name, secret.From)
					if stored = append(stored, v.Name); !secret.Configured {
						unbound = append(unbound, v.Name)
					}
				}
			}
			if unbound != nil && !c.json {
				c.out.line(`bind %s under secrets in claw.yaml, as in %s: {from: "keyring:%[2]s", programs: [gh]}`, strings.Join(unbound, ", "), unbound[0])
			}
			if stored != nil && !c.json {
				c.out.line("take %s out of %s", strings.Join(stored, ", "), args[0])
			}
			return err
		}),
	}
}

func readSecret(name string) (string, error) {
	const limit = 64 << 10 // well under what one environment variable can hold
	var raw []byte
	var err error
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) { //nolint:gosec // a descriptor fits an int
		fmt.Fprintf(os.Stderr, "Value of %q: ", name)
		raw, err = term.ReadPassword(fd)
		fmt.Fprintln(os.Stderr)
	} else if raw, err = io.ReadAll(io.LimitReader(os.Stdin, limit+1)); err == nil && len(raw) <= limit {
		raw, err = document.Text(raw)
	}
	switch value := strings.TrimRight(string(raw), "\n"); {
	case err != nil:
		return "", err
	case value == "":
		return "", errors.New("the value is empty; type it at the prompt, or pipe it in")
	case len(raw) > limit || strings.Contains(value, "\x00"):
		return "", errors.New("the value must be text of at most 64 KiB; encode other data as base64")
	default:
		return value, nil
	}
}

func (c *cli) listSecrets() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List secrets, where they are kept and who gets them", Args: operands(0, 0),
		RunE: c.withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			list(c, a.AllSecrets(cmd.Context()), "No secret is configured.", []string{"NAME", "FROM", "GIVEN TO"}, func(s app.Secret) []string {
				if !s.Configured {
					return []string{s.Name, s.From.String(), "(not in claw.yaml)"}
				}
				return []string{s.Name, s.From.String(), strings.Join(slices.Concat(s.Skills, s.Servers, s.Programs, s.Hosts), ", ")}
			})
			return nil
		}),
	}
}

func (c *cli) checkSecrets() *cobra.Command {
	return &cobra.Command{
		Use: "check [NAME...]", Short: "Check that secrets can be fetched, without printing them", Args: operands(0, math.MaxInt),
		RunE: c.withApp(func(cmd *cobra.Command, a *app.App, names []string) error {
			checks := a.CheckSecrets(cmd.Context(), names)
			list(c, checks, "No secret is configured.", []string{"NAME", "FROM", "STATUS"}, func(s app.SecretCheck) []string {
				return []string{s.Name, s.From.String(), cmp.Or(s.Error, "ok")}
			})
			if slices.ContainsFunc(checks, func(s app.SecretCheck) bool { return !s.OK }) {
				return exitError{code: exitFailed}
			}
			return nil
		}),
	}
}

func (c *cli) removeSecret() *cobra.Command {
	return &cobra.Command{
		Use: "rm NAME", Short: "Delete a value from the keyring or Vault", Args: operands(1, 1),
		RunE: c.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			secret := a.Secret(args[0])
			err := a.RemoveSecret(cmd.Context(), secret)
			if err == nil {
				c.report(secret, "removed %s from %s", secret.Name, secret.From)
			}
			return failed(err)
		}),
	}
}
