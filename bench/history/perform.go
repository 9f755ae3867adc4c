package history

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tagshard/tagshard/client"
)

// alphabet holds the tags. Few of them make writes collide, and often change nothing.
const alphabet = "abcde"

// Draw returns a random operation on an item that the caller last saw at version.
func Draw(random *rand.Rand, item string, version uint64) Operation {
	kinds := [...]Kind{Read, Read, Attach, Attach, Attach, Detach, Detach, Replace, Replace, Delete}
	op := Operation{Item: item, Kind: kinds[random.IntN(len(kinds))]}
	if op.Kind != Read && op.Kind != Delete {
		for _, i := range random.Perm(len(alphabet))[:1+random.IntN(2)] {
			op.Tags += alphabet[i : i+1]
		}
	}
	if op.Kind != Read && random.IntN(3) == 0 {
		op.IfVersion = &version
	}
	return op
}

// Perform sends op, and fills in its times, counted from epoch, and its answer.
// It returns the call's error, unless that is a conflict, which is an answer.
func (op *Operation) Perform(ctx context.Context, c *client.Client, epoch time.Time) error {
	op.Began = time.Since(epoch)
	item, err := op.send(ctx, c)
	op.Ended = time.Since(epoch)
	switch op.Outcome = OutcomeOf(err); {
	case op.Outcome == Conflict:
		return nil
	case err != nil && op.Kind == Read:
		op.Outcome = Failed
	case err == nil:
		op.Saw = State{Version: item.Version, Exists: item.Exists}
		for _, tag := range item.Tags {
			op.Saw.Tags += tag.Name
		}
	}
	return err
}

// OutcomeOf holds the SDK to its word: every error of a write but one says that it was not applied.
func OutcomeOf(err error) Outcome {
	switch {
	case err == nil:
		return OK
	case errors.Is(err, client.ErrVersionConflict):
		return Conflict
	case errors.Is(err, client.ErrOutcomeUnknown):
		return Unknown
	default:
		return Failed
	}
}

func (op *Operation) send(ctx context.Context, c *client.Client) (client.Item, error) {
	var options []client.WriteOption
	if op.IfVersion != nil {
		options = append(options, client.IfVersion(*op.IfVersion))
	}
	var written client.Written
	var err error
	switch names := strings.Split(op.Tags, ""); op.Kind {
	case Attach:
		written, err = c.Attach(ctx, op.Item, names, options...)
	case Detach:
		written, err = c.Detach(ctx, op.Item, names, options...)
	case Replace:
		written, err = c.SetTags(ctx, op.Item, names, options...)
	case Delete:
		written, err = c.Delete(ctx, op.Item, options...)
	default:
		// Unlike Item, Items gives the version of one that was deleted.
		items, err := c.Items(ctx, []string{op.Item})
		if err != nil {
			return client.Item{}, err
		}
		return items[0], nil
	}
	return written.Item, err
}
