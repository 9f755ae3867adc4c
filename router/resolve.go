package router

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// use is one name in a change, and the place for its term.
type use struct {
	change  *change
	display string
	number  *uint32
	removal bool
}

// resolving lists the names of some changes.
type resolving struct {
	keys []dictionary.Key
	uses []use
}

var resolvings = sync.Pool{New: func() any { return new(resolving) }}

func (r *resolving) release() {
	clear(r.keys)
	clear(r.uses)
	r.keys, r.uses = r.keys[:0], r.uses[:0]
	resolvings.Put(r)
}

// resolve gives each pending change its terms, and creates those that are new.
// A write that its trial refuses creates none.
func (w *writer) resolve(ctx context.Context, changes []*change) error {
	space := resolvings.Get().(*resolving)
	defer space.release()
	w.listUses(space, changes)
	keys, uses := space.keys, space.uses
	if err := w.resolveIDs(ctx, changes); err != nil {
		return err
	}
	entries, err := w.terms.Find(ctx, keys)
	if err != nil {
		return err
	}
	var unknown []int
	var placeholders map[dictionary.Key]uint32
	for i, entry := range entries {
		if entry != nil && !entry.Swept {
			uses[i].change.rewrite(entry.Unswept, entry.Number)
		}
		if *uses[i].number = entry.GetNumber(); entry != nil || uses[i].removal {
			continue
		}
		if placeholders == nil {
			placeholders = map[dictionary.Key]uint32{}
		}
		if placeholders[keys[i]] == 0 {
			placeholders[keys[i]] = term.MaxNumber + 1 + uint32(len(placeholders))
		}
		*uses[i].number, unknown = placeholders[keys[i]], append(unknown, i)
	}
	if len(unknown) > 0 {
		if err := w.createIfAllowed(ctx, changes, space, unknown); err != nil {
			return err
		}
	}
	return w.guardUnknownRemovals(ctx, changes, space)
}

func (w *writer) createIfAllowed(ctx context.Context, changes []*change, names *resolving, unknown []int) error {
	var needy []*change
	for _, i := range unknown { // a change's uses are consecutive
		if c := names.uses[i].change; c != lastOf(needy) {
			needy = append(needy, c)
		}
	}
	if w.beforeCreating != nil {
		if err := w.beforeCreating(ctx, needy); err != nil {
			return err
		}
	}
	if err := w.try(ctx, changes, needy); err != nil {
		return err
	}
	return w.createTerms(ctx, names.keys, names.uses, unknown)
}

// guardUnknownRemovals keeps a removal from missing a tag that is created and attached before it commits. It looks again
// once the request's own tags exist, or each would trip the guard. The item's later changes are guarded too, so that none overtakes the removal.
func (w *writer) guardUnknownRemovals(ctx context.Context, changes []*change, names *resolving) error {
	var keys []dictionary.Key
	var removals []use
	for i, u := range names.uses {
		if u.removal && *u.number == 0 {
			keys, removals = append(keys, names.keys[i]), append(removals, u)
		}
	}
	if len(removals) == 0 {
		return nil
	}
	entries, existing, err := w.terms.FindThrough(ctx, keys)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		if u := removals[i]; entry == nil {
			u.change.edit.ResolvedThrough = &existing
		} else {
			*u.number = entry.Number
			u.change.rewrite(entry.Unswept, entry.Number)
		}
	}
	guarded := map[string]bool{}
	for _, c := range pending(changes) {
		if guarded[c.edit.Id] || c.edit.ResolvedThrough != nil {
			c.edit.ResolvedThrough, guarded[c.edit.Id] = &existing, true
		}
	}
	return nil
}

// resolveIDs adds the tags that changes name by id. There is room for them, so the places for other terms do not move.
func (w *writer) resolveIDs(ctx context.Context, changes []*change) error {
	var unknown []*change
	add := func(c *change, ids []string, terms *[]uint32) error {
		for _, id := range ids {
			if !c.pending() {
				break
			}
			switch tag, err := w.tagWithID(ctx, w.namespace, id); {
			case err == nil:
				*terms = append(*terms, tag.Number)
				c.rewrite(tag.Unswept, tag.Number)
			case problem.Is(err, problem.NotFound):
				c.invalid, unknown = err, append(unknown, c)
			default:
				return err
			}
		}
		return nil
	}
	for _, c := range changes {
		if err := cmp.Or(add(c, c.addIDs, &c.edit.Add), add(c, c.removeIDs, &c.edit.Remove)); err != nil {
			return err
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	// The tag may have been deleted since an earlier try of this request was applied.
	err := w.send(ctx, unknown, tryEdits)
	for _, c := range unknown {
		if c.result.GetReplayed() {
			c.invalid = nil
		} else {
			c.result = nil
		}
	}
	return err
}

// resolveSweep says what the swept tag has become by now: that one may have been merged or deleted in turn.
func (w *writer) resolveSweep(ctx context.Context, changes []*change) error {
	if w.job.Kind != wire.Job_SWEEP {
		return nil
	}
	swept := []uint32{w.job.Term}
	found, err := w.terms.Numbered(ctx, swept)
	for _, c := range changes {
		if c.edit.Rewrites = nil; err == nil {
			c.rewrite(swept, found[0].GetNumber())
		}
	}
	return err
}

func (w *writer) limitedUser() string {
	if w.exempt {
		return ""
	}
	return w.caller.User
}

func (w *writer) listUses(r *resolving, changes []*change) {
	add := func(kind wire.Term_Kind, text string, u use) {
		r.keys, r.uses = append(r.keys, dictionary.Key{Namespace: w.namespace, Kind: kind, Text: text}), append(r.uses, u)
	}
	label := func(c *change, kind wire.Term_Kind, text *string) (number *uint32) {
		if text != nil {
			if number = new(uint32); *text != "" {
				add(kind, *text, use{change: c, number: number})
			}
		}
		return number
	}
	for _, c := range changes {
		if !c.pending() {
			continue
		}
		c.edit.Rewrites, c.edit.Verdict, c.edit.ResolvedThrough = nil, nil, nil
		c.edit.Service, c.edit.Scope = label(c, wire.Term_SERVICE, c.service), label(c, wire.Term_SCOPE, c.scope)
		c.edit.Add = slices.Grow(c.edit.Add[:0], len(c.add)+len(c.addIDs))[:len(c.add)]
		c.edit.Remove = slices.Grow(c.edit.Remove[:0], len(c.remove)+len(c.removeIDs))[:len(c.remove)]
		for i, name := range c.add {
			add(wire.Term_TAG, name.Key, use{change: c, display: name.Display, number: &c.edit.Add[i]})
		}
		for i, name := range c.remove {
			add(wire.Term_TAG, name.Key, use{change: c, number: &c.edit.Remove[i], removal: true})
		}
	}
}
