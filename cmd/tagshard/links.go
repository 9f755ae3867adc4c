package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

func newLinksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "links", Short: "Make and manage short links", GroupID: groupTags,
		Example: `  tagshard links accounts create ada@example.org
  tagshard links create --user USER_ID https://example.org/handbook docs
  tagshard links popular --min-clicks 10`,
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newCreateLinkCommand(), newShowLinkCommand(), newDeleteLinkCommand(), newPopularLinksCommand(), newAccountsCommand(), newBlocklistCommand())
	return cmd
}

type createdLinkJSON struct {
	Code      string    `json:"code"`
	ShortURL  string    `json:"short_url"`
	ContentID string    `json:"content_id"`
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

func createdLinkToJSON(link client.Link) createdLinkJSON {
	return createdLinkJSON{Code: link.Code, ShortURL: link.ShortURL, ContentID: link.ContentID, URL: link.URL, ExpiresAt: link.ExpiresAt}
}

type linkJSON struct {
	createdLinkJSON
	Clicks    int64 `json:"clicks"`
	BotClicks int64 `json:"bot_clicks"`
}

func linkToJSON(link client.Link) linkJSON {
	return linkJSON{createdLinkToJSON(link), link.Clicks, link.BotClicks}
}

// codeOf takes a code, or a short URL.
func codeOf(arg string) string { return arg[strings.LastIndexByte(arg, '/')+1:] }

// explainMissingUser leaves the refusal to the server, since a key may be an account's token.
func explainMissingUser(cmd *cobra.Command, err error) error {
	if errors.Is(err, client.ErrInvalid) && !cmd.Flags().Changed("user") && !cmd.Flags().Changed("key") {
		return withHint(err, "Say whose link it is with --user ID.")
	}
	return err
}

func newCreateLinkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create URL [TAG...]", Short: "Shorten a URL as --user, or as the account whose token is the --key",
		Example: `  tagshard links create --user USER_ID https://example.org/handbook docs`,
		Args:    expect(1, -1, "a URL, and any tags"),
	}
	anyUser := cmd.Flags().Bool("any-user", false, "take a --user who has no account")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		link, err := c.CreateLink(cmd.Context(), client.LinkSpec{URL: args[0], Tags: args[1:], AnyUser: *anyUser})
		if errors.Is(err, client.ErrNotFound) {
			return withHint(err, "Make one with `tagshard links accounts create EMAIL`, or add --any-user.")
		} else if err != nil {
			return explainMissingUser(cmd, err)
		}
		return out.outcome(createdLinkToJSON(link), "%s", link.ShortURL)
	})
}

func newShowLinkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show CODE", Short: "Show a link's target, clicks and expiry",
		Example: `  tagshard links show CODE --json`,
		Args:    expect(1, 1, "a code or a short URL"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		link, err := c.Link(cmd.Context(), codeOf(args[0]))
		if err != nil {
			return err
		}
		if out.json {
			return out.document(linkToJSON(link))
		}
		printLinks(out, []client.Link{link})
		return nil
	})
}

func newDeleteLinkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete CODE", Short: "Withdraw --user's claim on a link, which goes with its last claim",
		Example: `  tagshard links delete CODE --user USER_ID`,
		Args:    expect(1, 1, "a code or a short URL"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		code := codeOf(args[0])
		if err := c.DeleteLink(cmd.Context(), code); err != nil {
			return explainMissingUser(cmd, err)
		}
		return out.outcome(map[string]string{"code": code}, "Withdrew the claim on %s.", code)
	})
}

func newPopularLinksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "popular", Short: "List links, most clicked first",
		Example: `  tagshard links popular --min-clicks 10`,
		Args:    expect(0, 0, "no arguments"),
	}
	minClicks := cmd.Flags().Int64("min-clicks", 0, "leave out the links with fewer clicks")
	limit := cmd.Flags().Uint("limit", 20, "how many links to list; 0 lists all")
	return withClient(cmd, func(c *client.Client, out *output, _ []string) error {
		var links []client.Link
		for link, err := range c.PopularLinks(cmd.Context(), *minClicks) {
			if err != nil {
				return err
			}
			if links = append(links, link); uint(len(links)) == *limit {
				break
			}
		}
		if out.json {
			return out.document(map[string]any{"links": convert(links, linkToJSON)})
		}
		printLinks(out, links)
		return nil
	})
}

func printLinks(out *output, links []client.Link) {
	rows := [][]string{{"CODE", "CLICKS", "BOTS", "EXPIRES", "URL"}}
	for _, link := range links {
		rows = append(rows, []string{
			link.Code, strconv.FormatInt(link.Clicks, 10), strconv.FormatInt(link.BotClicks, 10), link.ExpiresAt.Format(time.DateOnly), link.URL,
		})
	}
	out.table(rows)
}
