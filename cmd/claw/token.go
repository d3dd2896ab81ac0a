package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/review/history"
	"claw/gateway/server"
	"claw/gateway/state"
	"claw/policies/document"
)

func (c *cli) tokenCommand() *cobra.Command {
	var token state.Token
	create := &cobra.Command{
		Use: "create NAME", Short: "Print a new token for NAME; it is shown only once", Args: operands(1, 1),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
			if args[0] == "" {
				return errors.New("give the token its holder's name")
			} else if !slices.Contains(state.Roles, token.Role) {
				return fmt.Errorf("--role cannot be %q; %s", token.Role, document.Suggest(token.Role, state.Roles))
			}
			var value string
			token.Name = args[0]
			err := changeToken(cmd, stores, "Created", args[0]+" as "+token.Role, func(tx *state.Tx) (err error) {
				if value, err = tx.CreateToken(token); err != nil {
					return err
				}
				return stores.Scrubber.Remember("CLAW_TOKEN", value)
			})
			if err == nil {
				c.report(map[string]string{"name": args[0], "role": token.Role, "token": value}, "%s", value)
			}
			return err
		}),
	}
	create.Flags().StringVar(&token.Role, "role", state.RoleAgent, "agent, approver or auditor")
	offer(create, "role", state.Roles...)
	create.Flags().StringVar(&token.User, "user", "", "the `person` whom it acts for, as the OpenID provider names them")
	create.Flags().StringSliceVar(&token.Groups, "group", nil, "that person's `groups`, for rules")
	revoke := &cobra.Command{
		Use: "revoke NAME", Short: "End a token", Args: operands(1, 1),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
			err := changeToken(cmd, stores, "Revoked", args[0], func(tx *state.Tx) error { return tx.RevokeToken(args[0]) })
			if err == nil {
				time.Sleep(server.TokenMemory)
				c.report(map[string]string{"revoked": args[0]}, "revoked %s", args[0])
			}
			return err
		}),
	}
	list := &cobra.Command{
		Use: "list", Short: "List the tokens' names", Args: operands(0, 0),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			return failed(stores.DB.Do(cmd.Context(), func(tx *state.Tx) error {
				tokens, err := tx.Tokens()
				for _, token := range tokens {
					c.report(token, "%s  %-8s  %s  %s  %s", history.Stamp(token.Created), token.Role, token.Name, token.User, strings.Join(token.Groups, ","))
				}
				return err
			}))
		}),
	}
	return group("token", "Manage the tokens for a team's machines, MCP over HTTP and the API", create, list, revoke)
}

// changeToken makes a change only if it can be recorded.
func changeToken(cmd *cobra.Command, stores *app.Stores, verb, name string, change func(*state.Tx) error) error {
	return failed(stores.DB.Do(cmd.Context(), func(tx *state.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return stores.Log.Append(audit.Entry{Event: audit.EventToken, Reason: verb + " for " + name + ", by " + app.User() + "."})
	}))
}
