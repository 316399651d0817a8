package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/internal/cli/client"
	"github.com/workflowd/workflowd/internal/serve/auth"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke tokens, or print the admin token",
		Long: `Make, list and revoke named tokens, which takes the admin token. A command uses
the token in $WORKFLOWD_TOKEN, or else the one that this user's daemon made.`,
	}
	cmd.AddCommand(tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand(), tokenShowCommand())
	return cmd
}

func tokenCreateCommand() *cobra.Command {
	var r remote
	var role string
	var tenant nonEmpty
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a named token, and print it this once",
		Example: "  workflowd token create deploys --role operator --tenant finance",
	}
	cmd.Flags().StringVar(&role, "role", string(auth.ReadOnly), "what it may do: `read-only|operator`")
	cmd.Flags().Var(&tenant, "tenant", "confine it to the workflows and runs of `TENANT`")
	return r.call(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		token, err := c.CreateToken(ctx, auth.Grant{Name: args[0], Role: auth.Role(role), Tenant: string(tenant)})
		if err != nil {
			return err
		}
		remark("Made the %s token %q. Keep it now: it cannot be shown again.", token.Role, token.Name)
		return r.output.print(token, func(w io.Writer) { say(w, "%s", token.Secret) })
	})
}

func tokenListCommand() *cobra.Command {
	var r remote
	return r.call(&cobra.Command{Use: "list", Short: "List the named tokens"}, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.Tokens(ctx)
		if err != nil {
			return err
		}
		rows := table{{"NAME", "ROLE", "TENANT", "CREATED", "REVOKED"}}
		for _, token := range list.Tokens {
			rows.add(token.Name, string(token.Role), cmp.Or(token.Tenant, "-"), clock(token.CreatedAt), cmp.Or(clock(token.RevokedAt), "-"))
		}
		return r.output.print(list, rows.write)
	})
}

func tokenRevokeCommand() *cobra.Command {
	var r remote
	return r.call(&cobra.Command{Use: "revoke NAME", Short: "Revoke a named token"}, func(ctx context.Context, c *client.Client, args []string) error {
		token, err := c.RevokeToken(ctx, args[0])
		if err != nil {
			return err
		}
		return r.output.print(token, func(w io.Writer) { say(w, "Revoked the token %q.", token.Name) })
	})
}

func tokenShowCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{Use: "show", Short: "Print the admin token that this user's daemon made, for the UI's login"}
	return r.call(cmd, func(_ context.Context, c *client.Client, _ []string) error {
		server, err := url.Parse(c.Server())
		if err != nil {
			return err
		}
		token, err := auth.FindToken(server)
		if err != nil {
			return err
		} else if token == "" {
			return fmt.Errorf("no daemon of this user has made a token for %s; name the daemon with --server, "+
				"or if it was started with %s set, use that", server.Host, tokenVariable)
		}
		return r.output.print(map[string]string{"token": token}, func(w io.Writer) { say(w, "%s", token) })
	})
}
