package main

import (
	"crypto/rand"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

func newAccountsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accounts", Short: "Create, show, block and unblock the users of links",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newCreateAccountCommand(), newShowAccountCommand(),
		newBlockCommand("block", "Stop a user from making links", true), newBlockCommand("unblock", "Let a blocked user make links again", false))
	return cmd
}

type accountJSON struct {
	UserID    string `json:"user_id"`
	Email     string `json:"email"`
	Blocked   bool   `json:"blocked"`
	LinksMade int64  `json:"links_made"`
}

func printAccount(out *output, account client.Account) error {
	if out.json {
		return out.document(accountJSON(account))
	}
	out.table([][]string{
		{"USER", "EMAIL", "BLOCKED", "LINKS MADE"},
		{account.UserID, account.Email, strconv.FormatBool(account.Blocked), strconv.FormatInt(account.LinksMade, 10)},
	})
	return nil
}

func newCreateAccountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create EMAIL", Short: "Create an account, and print its id and a new token",
		Example: `  tagshard links accounts create ada@example.org`,
		Args:    expect(1, 1, "one email"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		token := rand.Text()
		account, err := c.CreateAccount(cmd.Context(), args[0], token)
		if err != nil {
			return err
		}
		if out.json {
			return out.document(map[string]string{"user_id": account.UserID, "auth_token": token})
		}
		out.table([][]string{{"USER", "TOKEN"}, {account.UserID, token}})
		out.note("Keep the token: only its hash is stored.")
		return nil
	})
}

func newShowAccountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show USER", Short: "Show a user's email, count of links and blocked flag",
		Example: `  tagshard links accounts show USER_ID`,
		Args:    expect(1, 1, "one user id"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		account, err := c.Account(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return printAccount(out, account)
	})
}

func newBlockCommand(name, short string, blocked bool) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " USER", Short: short,
		Example: "  tagshard links accounts " + name + " USER_ID",
		Args:    expect(1, 1, "one user id"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		account, err := c.SetBlocked(cmd.Context(), args[0], blocked)
		if err != nil {
			return err
		}
		return printAccount(out, account)
	})
}
