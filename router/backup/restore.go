package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	format "github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
	"github.com/tagshard/tagshard/router/watermark"
)

// pagesInFlight keeps several groups busy, and bounds the memory of a restore.
const pagesInFlight = 4

// Ticket returns the proof that a backup was checked for a cluster. A router has no disk to hold a
// file while it checks it, so the file is sent twice. The ticket guards against mistakes, and is no secret.
func Ticket(layout *wire.Layout, header *wire.BackupHeader) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "checked %d for %d", header.Id, layout.Cluster))
	return hex.EncodeToString(digest[:16])
}

// Restore loads a checked backup. The cluster serves no data from the first change to the
// last, so after an error it is either untouched or waiting for the same backup again.
func Restore(ctx context.Context, c *cluster.Cluster, index *watermark.Tracker, input io.Reader, ticket string) (*format.Contents, error) {
	in, err := format.NewReader(input)
	if err != nil {
		return nil, err
	}
	r := &restorer{calls: calls{c}, index: index, in: in, attempt: rand.Uint64() | 1}
	if err := r.checkTarget(ctx, ticket); err != nil {
		return nil, err
	}
	err = r.change(ctx, &wire.RestoreCatalog{Step: &wire.RestoreCatalog_Begin{Begin: in.Header}})
	if problem.Is(err, problem.NotEmpty) {
		return nil, err
	}
	for _, stage := range [...]func(context.Context) error{r.settle, r.load, r.shutOutLoading, r.tidy, r.finish} {
		if err == nil {
			err = stage(ctx)
		}
	}
	if err != nil {
		return nil, problem.New(problem.OutcomeUnknown, "the restore was cut short, and is safe to run again: %v", err)
	}
	return &in.Contents, nil
}

type restorer struct {
	calls
	index   *watermark.Tracker
	in      *format.Reader
	attempt uint64
	// version is that of the dictionary, as this attempt last set it. Slots are fenced against those below.
	version uint64
}

// checkTarget looks for rows that need no namespace. The catalog itself knows of all others.
func (r *restorer) checkTarget(ctx context.Context, ticket string) error {
	state, err := r.restoration(ctx)
	if err != nil {
		return err
	}
	if ticket != Ticket(r.Known(), r.in.Header) {
		return problem.New(problem.InvalidRequest, "the ticket is not from a check of this backup on this cluster. Nothing was changed")
	}
	if state.GetUnfinished() {
		return nil
	}
	return r.eachPage(ctx, func(*wire.BackupSlot) error { return format.NotEmpty(state, r.in.Header) })
}

func (r *restorer) change(ctx context.Context, change *wire.RestoreCatalog) error {
	change.Attempt = r.attempt
	reply, err := r.call(ctx, wire.Propose(place.Catalog, &wire.Command_RestoreCatalog{RestoreCatalog: change}))
	if err == nil && change.GetRows() == nil {
		r.version = reply.Restoration.DictionaryVersion
	}
	return err
}

// settle waits until every router has stopped serving, and shuts out earlier attempts.
func (r *restorer) settle(ctx context.Context) error {
	return cmp.Or(r.awaitRouters(ctx), r.fence(ctx))
}

func (r *restorer) awaitRouters(ctx context.Context) error {
	return step(ctx, func(ctx context.Context) error { return dictionary.AwaitRouters(ctx, r.Cluster, r.version) })
}

func (r *restorer) fence(ctx context.Context) error {
	return step(ctx, func(ctx context.Context) error { return dictionary.Fence(ctx, r.Cluster, r.version) })
}

func (r *restorer) load(ctx context.Context) error {
	pages, ctx := errgroup.WithContext(ctx)
	pages.SetLimit(pagesInFlight)
	for r.in.End == nil && ctx.Err() == nil {
		part, err := r.in.Next()
		if err != nil {
			return cmp.Or(pages.Wait(), err)
		}
		pages.Go(func() error { return r.loadPart(ctx, part) })
	}
	stopped := ctx.Err()
	return cmp.Or(pages.Wait(), stopped)
}

func (r *restorer) loadPart(ctx context.Context, part *wire.BackupPart) (err error) {
	switch part := part.Part.(type) {
	case *wire.BackupPart_Slot:
		restore := &wire.Command_RestoreSlot{RestoreSlot: &wire.RestoreSlot{Rows: part.Slot, DictionaryVersion: r.version}}
		_, err = r.callSlot(ctx, part.Slot.Slot, func(group uint32) *wire.Request { return wire.Propose(group, restore) })
	case *wire.BackupPart_Catalog:
		err = r.change(ctx, &wire.RestoreCatalog{Step: &wire.RestoreCatalog_Rows{Rows: part.Catalog}})
	}
	return err
}

// shutOutLoading keeps a late copy of a page from bringing back a row that is removed after this.
func (r *restorer) shutOutLoading(ctx context.Context) error {
	r.version++
	return r.fence(ctx)
}

// tidy does to the items what the sweeps and purges that ran during the backup had yet to.
func (r *restorer) tidy(ctx context.Context) error {
	if !r.in.Untidy() {
		return nil
	}
	return r.eachPage(ctx, func(page *wire.BackupSlot) error {
		edits := map[uint32][]*wire.Edit{}
		for _, item := range page.Items {
			edit, err := r.in.Tidy(item)
			if err != nil {
				return err
			}
			if edit != nil {
				edits[item.Namespace] = append(edits[item.Namespace], edit)
			}
		}
		// An edit that a later attempt has fenced out needs no notice: this one cannot finish.
		for namespace, edits := range edits {
			write := &wire.Command_WriteItems{WriteItems: &wire.WriteItems{Namespace: namespace, Edits: edits, DictionaryVersion: r.version}}
			if _, err := r.callSlot(ctx, page.Slot, func(group uint32) *wire.Request { return wire.Propose(group, write) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// finish opens the cluster, once the index is complete.
func (r *restorer) finish(ctx context.Context) error {
	err := step(ctx, func(ctx context.Context) error {
		_, err := r.index.Await(ctx, r.index.NextRound())
		return err
	})
	if err == nil {
		err = r.change(ctx, &wire.RestoreCatalog{Step: &wire.RestoreCatalog_Finish{Finish: r.in.End}})
	}
	if err != nil {
		return err
	}
	return r.awaitRouters(ctx)
}
