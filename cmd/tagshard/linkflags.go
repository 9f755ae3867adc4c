package main

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/links/blocklist"
	"github.com/tagshard/tagshard/router/links/target"
)

// linkFlags are common to the processes that serve short links.
type linkFlags struct {
	publicURL  string
	blocklists []string
}

func (f *linkFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` that short links start with (default the listen address)")
	flags.StringSliceVar(&f.blocklists, "blocklist", nil, "hosts files and URL lists that links may not lead to, as `FILE[,...]`; reloaded when they change")
}

func (f *linkFlags) options(logger *slog.Logger) (options links.Options, err error) {
	if options.PublicURL = f.publicURL; f.publicURL != "" {
		if _, err := target.Check(f.publicURL); err != nil {
			return options, fmt.Errorf("--public-url: %w", err)
		}
		if strings.ContainsAny(f.publicURL, "?#") {
			return options, fmt.Errorf("--public-url %q has a query or a fragment, and /s/CODE could not follow it", f.publicURL)
		}
	}
	if len(f.blocklists) > 0 {
		if options.Blocklist, err = blocklist.Open(f.blocklists, logger); err != nil {
			return options, fmt.Errorf("--blocklist: %w", err)
		}
	}
	return options, nil
}

func newBlocklistCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "blocklist FILE...", Short: "Print the entries that a server would read from blocklists",
		Example: `  tagshard links blocklist hosts.txt`,
		Long:    "Print the entries that a server would read from blocklists, as it matches them. It needs no server.",
		Args:    expect(1, -1, "one or more files"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print results as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		list, skips, err := blocklist.Load(args)
		if err != nil {
			return err
		}
		out := newOutput(cmd, *asJSON)
		for _, skipped := range skips {
			out.note("skipped: %s", skipped)
		}
		if list.Len() == 0 {
			out.note("There is no entry, so nothing would be blocked.")
		}
		if out.json {
			if err := out.document(map[string][]string{"entries": append([]string{}, list.Entries()...)}); err != nil {
				return err
			}
		} else {
			for _, entry := range list.Entries() {
				out.row(entry)
			}
		}
		return out.flush()
	}
	return cmd
}
