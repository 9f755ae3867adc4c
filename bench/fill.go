package bench

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/limits"
)

// fill imports lines into an empty namespace, and returns once the index has them all.
func fill(ctx context.Context, c *client.Client, lines io.Reader) error {
	existing, err := c.Search(ctx, client.Query{Limit: 1, Strong: true})
	if err != nil {
		return err
	}
	if len(existing.Items) > 0 {
		return errors.New("the namespace is not empty: pass another --seed to start afresh")
	}
	summary, err := c.Import(ctx, lines)
	if err != nil {
		return err
	}
	if len(summary.BadLines) > 0 {
		first := summary.BadLines[0]
		return fmt.Errorf("the server refused %d lines, first line %d: %w", summary.Failed, first.Line, first.Err)
	}
	ctx, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	if _, err := c.Count(ctx, client.Query{Strong: true}); err != nil {
		return fmt.Errorf("wait for the index: %w", err)
	}
	return nil
}
