package faults

import (
	"errors"
	"testing"

	"github.com/tagshard/tagshard/bench/history"
	"github.com/tagshard/tagshard/client"
)

func TestTheLedgerAcceptsOnlyWhatAnOutcomeAllows(t *testing.T) {
	l := &ledger{name: "round"}
	absent := client.Item{ID: "id"}
	whole := client.Item{ID: "id", Exists: true, Version: 1, Tags: []client.TagRef{{Name: "round"}, {Name: "id"}}}
	torn := whole
	torn.Tags = whole.Tags[:1]
	for name, c := range map[string]struct {
		outcome     history.Outcome
		item        client.Item
		indexed, ok bool
	}{
		"kept":                {history.OK, whole, true, true},
		"lost":                {history.OK, absent, false, false},
		"not indexed":         {history.OK, whole, false, false},
		"torn":                {history.Unknown, torn, true, false},
		"unknown and applied": {history.Unknown, whole, true, true},
		"unknown and not":     {history.Unknown, absent, false, true},
		"a false hit":         {history.Unknown, absent, true, false},
		"failed, yet applied": {history.Failed, whole, false, false},
	} {
		if got := l.explains(c.outcome, c.item, c.indexed); got != c.ok {
			t.Errorf("%s: accepted = %t", name, got)
		}
	}
}

func TestWhichErrorsFailARound(t *testing.T) {
	unavailable := &client.Error{Code: "unavailable"}
	for name, c := range map[string]struct {
		via                string
		err                error
		always, whenMasked bool
	}{
		"a node refuses":            {"n1", unavailable, false, false},
		"the router refuses":        {viaRouter, unavailable, false, true},
		"the router refuses HTTP":   {viaRouterHTTP, unavailable, false, true},
		"an error no fault excuses": {"n1", &client.Error{Code: "invalid_token"}, true, false},
		"an init is asked for":      {"n1", &client.Error{Code: "not_initialized"}, true, false},
		"a wiped node asks for it":  {"n2", &client.Error{Code: "not_initialized"}, false, false},
		"a wrong answer":            {"n1", errors.New("an item is missing"), true, false},
	} {
		l := new(load)
		l.wiped.Store("n2", true)
		l.noteError(c.via, c.err)
		if masked := (Round{Errors: l.errors}).routerErrors(); (l.broken != nil) != c.always || (masked != nil) != c.whenMasked {
			t.Errorf("%s: got %v, and when masked %v", name, l.broken, masked)
		}
	}
}
