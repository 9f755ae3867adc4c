package shard

import (
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/shard/stripe"
)

// CheckStripe refuses a stripe that the group does not own.
func (g *Group) CheckStripe(namespace, number uint32) error {
	return g.readStripe(namespace, number, func() {})
}

// ReadPages returns a stripe's pages, up to that of its newest item. It takes the lock
// for a few at a time, so each is as of some moment during the call.
func (g *Group) ReadPages(namespace, number uint32) (pages []stripe.Page, err error) {
	for complete := false; !complete && err == nil; {
		err = g.readStripe(namespace, number, func() { pages, complete = g.stripes.AppendPages(pages, namespace, number) })
	}
	return pages, err
}

func (g *Group) readStripe(namespace, number uint32, view func()) error {
	return g.read(place.Only(place.Stripe(namespace, number)), view)
}
