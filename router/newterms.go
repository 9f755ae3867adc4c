package router

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// try gives a verdict to the changes that need new terms and would be refused or ignored.
// It passes over a change whose item an earlier one writes, since a trial sees only what is stored.
func (w *writer) try(ctx context.Context, changes, needy []*change) error {
	first := make(map[string]*change, len(changes))
	for _, c := range changes {
		if c.pending() && first[c.edit.Id] == nil {
			first[c.edit.Id] = c
		}
	}
	var doubtful []*change
	for _, c := range needy {
		if first[c.edit.Id] == c && (w.claim != nil || c.edit.IfVersion != nil || c.edit.SourceVersion != nil || !c.edit.Replace) {
			doubtful = append(doubtful, c)
		}
	}
	err := w.send(ctx, doubtful, tryEdits)
	for _, c := range doubtful {
		if c.result != nil && !c.result.Replayed { // it needs a receipt, or a retry could apply
			c.edit.Verdict, c.result = c.result, nil
		}
	}
	return err
}

// createTerms creates the unknown terms that pending changes use, each in its first spelling.
func (w *writer) createTerms(ctx context.Context, keys []dictionary.Key, uses []use, unknown []int) error {
	var wanted []*wire.Term
	wantedAt := map[dictionary.Key]int{}
	for _, i := range unknown {
		if _, listed := wantedAt[keys[i]]; !listed && uses[i].change.pending() && uses[i].change.edit.Verdict == nil {
			wantedAt[keys[i]], wanted = len(wanted), append(wanted, w.newTerm(keys[i], uses[i].display))
		}
	}
	created, err := w.terms.Create(ctx, wanted, w.limitedUser())
	if err != nil {
		return err
	}
	for _, i := range unknown {
		if at, listed := wantedAt[keys[i]]; listed {
			*uses[i].number = created[at].Number
			uses[i].change.rewrite(created[at].Unswept, created[at].Number)
		}
	}
	return nil
}

func (w *writer) newTerm(key dictionary.Key, display string) *wire.Term {
	wanted := key.Term()
	if key.Kind == wire.Term_TAG {
		wanted.Name, wanted.CreatedBy, wanted.CreatedAtUnixMs = display, w.caller.User, time.Now().UnixMilli()
	}
	return wanted
}
