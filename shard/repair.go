package shard

import (
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

func (g *Group) resend(resend *wire.Resend) error {
	var slots place.Set
	for _, item := range resend.Items {
		slots.Add(place.Item(item.GetNamespace(), item.GetId()))
	}
	if err := g.slots.Check(slots); err != nil {
		return err
	}
	for _, item := range resend.Items {
		g.items.Resend(item.GetNamespace(), item.GetId())
	}
	return nil
}

func (g *Group) mend(mend *wire.Mend) error {
	if err := g.slots.Check(place.Only(place.Stripe(mend.Namespace, mend.Stripe))); err != nil {
		return err
	}
	g.stripes.Mend(mend)
	g.DropDerived()
	return nil
}
