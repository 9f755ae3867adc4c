// Package wire holds the messages that pass between routers and replicas, some
// of which Raft logs store. A local call passes them by pointer, so neither side
// may modify a message that it did not make.
package wire

import (
	"errors"
	"fmt"
	"time"

	"github.com/tagshard/tagshard/internal/place"
)

const (
	// LeaseTime is how long a router may use its cache of the dictionary after it has sent a poll. It
	// outlasts an election, and is the most that a silent router can hold up a change.
	LeaseTime = 3 * time.Second
	// PollHold is how long the catalog holds a poll that has nothing to learn.
	PollHold = 400 * time.Millisecond
)

// Keys returns a term's own key, then those of its synonyms.
func (t *Term) Keys() []string {
	keys := []string{t.Key}
	for _, synonym := range t.Synonyms {
		keys = append(keys, synonym.Key)
	}
	return keys
}

// Refuse returns a refusal whose detail is formatted as by fmt.Sprintf.
func Refuse(reason Refusal_Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Detail }

// RefusalOf returns the refusal in err's chain. Any other error is a rejection.
func RefusalOf(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	return &Refusal{Reason: Refusal_REJECTED, Detail: err.Error()}
}

// ShardGroups returns every group but the catalog.
func (l *Layout) ShardGroups() []*Layout_Group { return l.Groups[1:] }

// Replicas returns the replicas of a group, or nil if there is no such group.
func (l *Layout) Replicas(group uint32) []string {
	for _, candidate := range l.GetGroups() {
		if candidate.Id == group {
			return candidate.Replicas
		}
	}
	return nil
}

// SlotsOf returns the slots that a group owns.
func (l *Layout) SlotsOf(group uint32) place.Set {
	var slots place.Set
	for slot, owner := range l.Owners {
		if owner == group {
			slots.Add(place.Slot(slot))
		}
	}
	return slots
}

// AnyReplicaMayAnswer reports whether the request reads the index, and so needs no leader.
func (r *Request) AnyReplicaMayAnswer() bool {
	return r.GetReadHomes() != nil || r.GetSearchStripes() != nil ||
		r.GetTally() != nil || r.GetSuggest() != nil || r.GetComplete() != nil
}
