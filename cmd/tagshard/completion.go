package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/client"
)

const (
	// completionWait is how long a shell hangs when no server answers.
	completionWait = time.Second
	tagsCompleted  = 100
)

// placeholders complete an argument or a flag's value by its name in the usage line.
var placeholders = map[string]cobra.CompletionFunc{
	"FILE":   completeFiles,
	"DIR":    cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	"TAG":    completeTags,
	"QUERY":  completeTags,
	"PERIOD": completeWords("1h", "24h", "7d", "30d", "all"),
	"ROLE":   completeWords("read", "write", "manage-tags", "admin"),
}

// namedCompletions are for the flags, and the commands' arguments, whose placeholder says too little.
var namedCompletions = map[string]cobra.CompletionFunc{
	"--namespace":                  completeNamespaces,
	"--tag":                        completeTags,
	"--separator":                  completeWords(",", ";", "|", "none"),
	"--encoding":                   completeWords("utf-8", "windows-1252", "windows-1251", "macintosh", "utf-16le", "shift_jis", "gbk", "euc-kr"),
	"tag NAME":                     completeTags,
	"untag NAME":                   completeItemTags,
	"rename OLD":                   completeTags,
	"merge FROM":                   completeTags,
	"merge INTO":                   completeTags,
	"delete-tag NAME":              completeTags,
	"admin namespaces delete NAME": completeNamespaces,
}

// finish gives every command under cmd its completions, and every topic an example of each of its commands.
func finish(cmd *cobra.Command) *cobra.Command {
	var examples []string
	for _, subcommand := range cmd.Commands() {
		first, _, _ := strings.Cut(finish(subcommand).Example, "\n")
		examples = append(examples, first)
	}
	if cmd.Example == "" {
		cmd.Example = strings.Join(examples, "\n")
	}
	if cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil {
		cmd.ValidArgsFunction = completeArgument
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" {
			placeholder, _ := pflag.UnquoteUsage(flag)
			// This fails for a flag that has a completion of its own, which stays.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completionFor("--"+flag.Name, placeholder))
		}
	})
	return cmd
}

func completionFor(name, placeholder string) cobra.CompletionFunc {
	if complete, found := namedCompletions[name]; found {
		return complete
	}
	if complete, found := placeholders[placeholder]; found {
		return complete
	}
	return cobra.NoFileCompletions
}

func completeArgument(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	usage, placeholder := strings.Fields(cmd.Use), ""
	if position := len(args) + 1; position < len(usage) || strings.Contains(cmd.Use, "...") {
		placeholder = strings.Trim(usage[min(position, len(usage)-1)], "[.]")
	}
	_, path, _ := strings.Cut(cmd.CommandPath(), " ")
	return completionFor(path+" "+placeholder, placeholder)(cmd, args, typed)
}

func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func completeWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

var (
	completeTags = completeFromServer(func(ctx context.Context, c *client.Client, _ []string, typed string) ([]string, error) {
		page, err := c.ListTags(ctx, client.TagQuery{Prefix: typed, Limit: tagsCompleted})
		return convert(page.Tags, func(tag client.Tag) string { return tag.Name }), err
	})
	completeItemTags = completeFromServer(func(ctx context.Context, c *client.Client, args []string, _ string) (names []string, err error) {
		item, err := c.Item(ctx, args[0])
		for _, tag := range item.Tags {
			names = append(names, tag.Name)
		}
		return names, err
	})
	completeNamespaces = completeFromServer(func(ctx context.Context, c *client.Client, _ []string, _ string) ([]string, error) {
		namespaces, err := c.Namespaces(ctx)
		return convert(namespaces, func(namespace client.Namespace) string { return namespace.Name }), err
	})
)

// completeFromServer offers nothing if anything fails: a shell has nowhere to show why.
func completeFromServer(list func(ctx context.Context, c *client.Client, args []string, typed string) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		_ = applyEnvironment(cmd.Flags())
		connection := connectionOf(cmd.Flags())
		namespace, _ := cmd.Flags().GetString("namespace")
		c, err := connection.connect(client.WithNamespace(namespace))
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer func() { _ = c.Close() }()
		ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
		defer cancel()
		names, _ := list(ctx, c, args, typed)
		return slices.DeleteFunc(names, isUnsafeInShell), cobra.ShellCompDirectiveNoFileComp
	}
}

// isUnsafeInShell picks out names that a completion script might expand or run, since other people choose them.
func isUnsafeInShell(name string) bool {
	return printable(name) != name || strings.ContainsAny(name, "$`\\\"'<>(){}[];&|!*?~")
}
