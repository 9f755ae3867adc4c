// Package wire holds the messages that pass between routers and replicas, some
// of which Raft logs store. A local call passes them by pointer, so neither side
// may modify a message that it did not make.
package wire

import (
	"errors"
	"fmt"
	"time"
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

// AnyReplicaMayAnswer reports whether the request reads the index, and so needs no leader.
func (r *Request) AnyReplicaMayAnswer() bool {
	return r.GetReadHomes() != nil || r.GetSearchStripes() != nil ||
		r.GetTally() != nil || r.GetSuggest() != nil || r.GetComplete() != nil
}
