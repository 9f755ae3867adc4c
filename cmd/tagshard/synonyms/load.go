package synonyms

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/limits"
)

// concurrency lets many changes share each of the catalog's log writes.
const concurrency = 128

// Summary is what became of a file.
type Summary struct {
	Added, Merged, Unchanged, TagsCreated int64
	// BadLines are in order.
	BadLines []BadLine
}

// conflictError is a line that disagrees with the tags as they are.
type conflictError struct{ error }

type loader struct {
	client *client.Client
	merge  bool

	mu      sync.Mutex
	summary Summary
}

// Load gives tags their synonyms, and creates the tags that are missing. With merge, a
// synonym that is a tag of its own is merged into its tag. After an error, some lines may be loaded.
func Load(ctx context.Context, c *client.Client, file File, merge bool) (Summary, error) {
	// Without a user, as in an import, the limit on new tags does not apply.
	l := &loader{client: c.With(client.WithUser(""), client.WithoutReadYourWrites()), merge: merge}
	refused, err := l.loadAll(ctx, file.Pairs)
	// A merge brings the tag's synonyms along, which may settle lines that were tried before it.
	if err == nil && l.summary.Merged > 0 {
		l.summary.BadLines = nil
		_, err = l.loadAll(ctx, refused)
	}
	l.summary.BadLines = append(l.summary.BadLines, file.BadLines...)
	slices.SortFunc(l.summary.BadLines, func(a, b BadLine) int { return a.Line - b.Line })
	return l.summary, err
}

func (l *loader) loadAll(ctx context.Context, pairs []Pair) (refused []Pair, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	tagIDs := map[string]func() (string, error){}
	for _, pair := range pairs {
		if tagIDs[pair.Tag.Key] == nil {
			tagIDs[pair.Tag.Key] = sync.OnceValues(func() (string, error) { return l.createTag(ctx, pair.Tag.Display) })
		}
		tagID := tagIDs[pair.Tag.Key]
		group.Go(func() error {
			counter, err := l.load(ctx, pair, tagID)
			l.mu.Lock()
			defer l.mu.Unlock()
			switch _, conflict := errors.AsType[conflictError](err); {
			case err == nil:
				*counter++
			case conflict || errors.Is(err, client.ErrInvalid) || errors.Is(err, client.ErrNameInUse):
				refused, l.summary.BadLines = append(refused, pair), append(l.summary.BadLines, BadLine{pair.Line, err})
			default:
				return err
			}
			return nil
		})
	}
	err = group.Wait()
	return refused, err
}

func (l *loader) createTag(ctx context.Context, name string) (id string, err error) {
	tag, created, err := l.client.CreateTag(ctx, name)
	if created {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.summary.TagsCreated++
	}
	return tag.ID, err
}

// load returns the count that the line adds to. It calls tagID, which creates the tag, only to use it.
func (l *loader) load(ctx context.Context, pair Pair, tagID func() (string, error)) (*int64, error) {
	owner, err := l.client.TagByName(ctx, pair.Synonym.Display)
	if errors.Is(err, client.ErrNotFound) {
		id, err := tagID()
		if err == nil {
			_, err = l.client.AddSynonym(ctx, id, pair.Synonym.Display)
		}
		return &l.summary.Added, err
	} else if err != nil {
		return nil, err
	}
	tag, err := l.client.TagByName(ctx, pair.Tag.Display)
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return nil, err
	}
	switch isTag := owner.NormalizedName == pair.Synonym.Key; {
	case owner.ID == tag.ID && isTag:
		return nil, conflictError{cycleError(pair)}
	case owner.ID == tag.ID:
		return &l.summary.Unchanged, nil
	case !isTag:
		return nil, conflictError{fmt.Errorf("%q is already a synonym of %q; remove it there first", pair.Synonym.Display, owner.Name)}
	case !l.merge:
		return nil, conflictError{fmt.Errorf("%q is a tag of its own; --merge would merge it into %q", owner.Name, pair.Tag.Display)}
	}
	id, err := tagID()
	if err == nil {
		// A merge may have to wait for the sweeps of those before it.
		ctx, cancel := context.WithTimeout(ctx, limits.RetryWindow)
		defer cancel()
		_, err = l.client.MergeTag(ctx, owner.ID, id)
	}
	return &l.summary.Merged, err
}
