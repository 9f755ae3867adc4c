package main

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

func newKeysCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "keys", Short: "Create, list and revoke API keys"}
	return withSubcommands(cmd, newCreateKeyCommand(), newListKeysCommand(), newRevokeKeyCommand())
}

// keyJSON is a key as the HTTP API has it.
type keyJSON struct {
	ID        string      `json:"id"`
	Name      string      `json:"name"`
	Role      client.Role `json:"role"`
	Namespace string      `json:"namespace"`
	CreatedAt time.Time   `json:"created_at"`
	Secret    string      `json:"key,omitempty"`
}

func keyDocument(key client.Key, secret string) keyJSON {
	return keyJSON{key.ID, key.Name, key.Role, key.Namespace, key.CreatedAt, secret}
}

func newCreateKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Create a key, and print its secret",
		Long: `Create a key, and print its secret. That cannot be shown again: the cluster keeps only a hash.

NAME says what the key is for. With --namespace, the key works in that namespace and no other.
Each role includes the ones before it:

  read          search, and read items and tags
  write         change items, and create tags
  manage-tags   rename, merge and delete tags; synonyms; import, export and erase-user
  admin         manage keys, jobs, namespaces and, unless bound to a namespace, the cluster`,
		Example: `  tagshard admin keys create dashboard --role read
  tagshard admin keys create jira-sync --role write --namespace acme`,
		Args: expect(0, 1, "at most one name"),
	}
	role := cmd.Flags().String("role", "", "the key's `ROLE`: read, write, manage-tags or admin")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		if *role == "" {
			return errors.New("give the key a --role: read, write, manage-tags or admin")
		}
		spec := client.KeySpec{Name: cmp.Or(args...), Role: client.Role(*role), Namespace: cmd.Flag("namespace").Value.String()}
		key, secret, err := c.CreateKey(cmd.Context(), spec)
		if errors.Is(err, client.ErrOutcomeUnknown) {
			return errors.New(err.Error() + "\nIf \"tagshard admin keys list\" shows the new key, revoke it before you make another.")
		} else if err != nil {
			return err
		}
		if out.json {
			return out.document(keyDocument(key, secret))
		}
		out.row(secret)
		reach := "every namespace"
		if key.Namespace != "" {
			reach = "the namespace " + key.Namespace
		}
		out.note("Key %s has the role %s in %s. Keep the secret: it cannot be shown again.", key.ID, key.Role, reach)
		return nil
	})
}

func newListKeysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the live keys",
		Long:    "List the live keys, oldest first. With --namespace, list only those bound to it.",
		Example: `  tagshard admin keys list`,
		Args:    expect(0, 0, "no arguments"),
	}
	return withClient(cmd, func(c *client.Client, out *output, _ []string) error {
		keys, err := c.Keys(cmd.Context())
		if err != nil {
			return err
		}
		if namespace := cmd.Flag("namespace").Value.String(); namespace != "" {
			keys = slices.DeleteFunc(keys, func(key client.Key) bool { return key.Namespace != namespace })
		}
		documents, rows := []keyJSON{}, [][]string{{"ID", "ROLE", "NAMESPACE", "CREATED", "NAME"}}
		for _, key := range keys {
			documents = append(documents, keyDocument(key, ""))
			rows = append(rows, []string{key.ID, string(key.Role), cmp.Or(key.Namespace, "(all)"), key.CreatedAt.Format(time.RFC3339), key.Name})
		}
		if out.json {
			return out.document(map[string]any{"keys": documents})
		}
		out.table(rows)
		return nil
	})
}

func newRevokeKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke ID",
		Short:   "Revoke a key on every router",
		Long:    "Revoke a key. The command returns once no router accepts it, which takes just over a second.",
		Example: `  tagshard admin keys revoke 5f2b9c0e7a41d386`,
		Args:    expect(1, 1, "one key's id"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		if err := c.RevokeKey(cmd.Context(), args[0]); err != nil {
			return err
		}
		out.note("Key %s is revoked on every router.", args[0])
		return nil
	})
}
