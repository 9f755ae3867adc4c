package main

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

func newNamespacesCommand() *cobra.Command {
	cmd := listingNamespaces(&cobra.Command{Use: "namespaces", Short: "List, create and delete namespaces"})
	list := listingNamespaces(&cobra.Command{
		Use:     "list",
		Short:   "List the namespaces, with their numbers of items",
		Example: `  tagshard admin namespaces list`,
	})
	cmd.AddCommand(list, newCreateNamespaceCommand(), newDeleteNamespaceCommand())
	return cmd
}

type namespaceJSON struct {
	Name  string `json:"name"`
	Items int64  `json:"items"`
}

func listingNamespaces(cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	return withClient(cmd, func(c *client.Client, out *output, _ []string) error {
		namespaces, err := c.Namespaces(cmd.Context())
		if err != nil {
			return err
		}
		if out.json {
			return out.document(map[string]any{"namespaces": convert(namespaces, func(n client.Namespace) namespaceJSON { return namespaceJSON(n) })})
		}
		rows := [][]string{{"NAME", "ITEMS"}}
		for _, namespace := range namespaces {
			rows = append(rows, []string{namespace.Name, humanize.Comma(namespace.Items)})
		}
		out.table(rows)
		return nil
	})
}

func newCreateNamespaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Create a namespace, as a first write to it would",
		Example: `  tagshard admin namespaces create acme`,
		Args:    expect(1, 1, "one name"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		if err := c.CreateNamespace(cmd.Context(), args[0]); err != nil {
			return err
		}
		return out.outcome(map[string]string{"name": args[0]}, "The namespace %q is ready.", args[0])
	})
}

func newDeleteNamespaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a namespace with all its items and tags",
		Long:    "Delete a namespace. It is empty at once, and a job frees its storage. This cannot be undone.",
		Example: `  tagshard admin namespaces delete staging`,
		Args:    expect(1, 1, "one name"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		job, err := c.DeleteNamespace(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return printStarted(out, job)
	})
}
