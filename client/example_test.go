package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/tagshard/tagshard/client"
)

func Example() {
	addr, stop := startExampleServer() // in place of "tagshard dev" at 127.0.0.1:7070
	defer stop()

	c, err := client.New([]string{addr})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Close() }()

	ctx := context.Background()
	if _, err := c.Attach(ctx, "PROJ-1", []string{"bug", "dark mode"}); err != nil {
		log.Panic(err)
	}
	page, err := c.Search(ctx, client.Query{Text: `bug AND (ui OR "dark mode")`, Count: true})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(page.Count, page.Items[0].ID)
	// Output: 1 PROJ-1
}

func ExampleClient_SearchAll() {
	c, stop := exampleClient()
	defer stop()
	ctx := context.Background()

	_, err := c.Import(ctx, strings.NewReader(`{"content_id": "PROJ-1", "tags": ["bug"]}
{"content_id": "PROJ-2", "tags": ["bug", "wontfix"]}
{"content_id": "PROJ-3", "tags": ["bug", "ui"]}`))
	if err != nil {
		log.Panic(err)
	}
	for hit, err := range c.SearchAll(ctx, client.Query{All: []string{"bug"}, None: []string{"wontfix"}}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(hit.ID)
	}
	// Output:
	// PROJ-3
	// PROJ-1
}

func ExampleClient_With() {
	c, stop := exampleClient()
	defer stop()
	ctx := context.Background()

	alice := c.With(client.WithNamespace("acme"), client.WithUser("alice"))
	written, err := alice.Attach(ctx, "PROJ-1", []string{"bug"})
	if err != nil {
		log.Panic(err)
	}
	tagging, err := alice.Tagging(ctx, "PROJ-1", written.Item.Tags[0].ID)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(tagging.User, "attached", tagging.Tag.Name)
	// Output: alice attached bug
}

func ExampleIfVersion() {
	c, stop := exampleClient()
	defer stop()
	ctx := context.Background()

	seen, err := c.Put(ctx, "PROJ-1", client.Fields{Snippet: new("Login fails"), Tags: []string{"open"}})
	if err != nil {
		log.Panic(err)
	}
	for _, state := range []string{"fixed", "wontfix"} {
		_, err := c.SetTags(ctx, "PROJ-1", []string{state}, client.IfVersion(seen.Item.Version))
		switch {
		case errors.Is(err, client.ErrVersionConflict):
			fmt.Println(state, "came too late")
		case err != nil:
			log.Panic(err)
		default:
			fmt.Println(state, "was applied")
		}
	}
	// Output:
	// fixed was applied
	// wontfix came too late
}
