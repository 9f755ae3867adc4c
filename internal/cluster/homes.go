package cluster

import (
	"context"
	"sync"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// stripesPerRead bounds an answer, at 8 KiB a stripe.
const stripesPerRead = 32

// ReadPostings reads the items of a split term from its stripes' leaders. It passes them to
// use, a few stripes and one call at a time, as a roaring bitmap and its count.
func (c *Cluster) ReadPostings(ctx context.Context, home *wire.Heat, use func(items []byte, count uint64) error) error {
	var inTurn sync.Mutex
	stripes := int(home.Newest>>c.Known().StripeBits) + 1
	for first := 0; first < stripes; first += stripesPerRead {
		step, cancel := context.WithTimeout(ctx, limits.IndexLag)
		slotOf := func(i int) place.Slot { return place.Stripe(home.Namespace, uint32(first+i)) }
		err := c.Scatter(step, Waiting, min(stripesPerRead, stripes-first), slotOf, func(group uint32, keys []int) error {
			read := &wire.ReadPostings{Namespace: home.Namespace, Term: home.Term}
			for _, i := range keys {
				read.Stripes = append(read.Stripes, uint32(first+i))
			}
			reply, err := c.Call(step, &wire.Request{Group: group, Op: &wire.Request_ReadPostings{ReadPostings: read}})
			if err != nil || reply.Number == 0 {
				return err
			}
			inTurn.Lock()
			defer inTurn.Unlock()
			return use(reply.Rows[0], reply.Number)
		})
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

// DescribeHome returns the state of a term's home, as its leader has it.
func (c *Cluster) DescribeHome(ctx context.Context, term uint32) (*wire.Heat, error) {
	reply, err := c.CallSlot(ctx, place.Home(term), func(group uint32) *wire.Request {
		return &wire.Request{Group: group, Op: &wire.Request_ReadHeat{ReadHeat: &wire.ReadHeat{Terms: []uint32{term}}}}
	})
	if err != nil {
		return nil, err
	}
	return reply.Heats[0], nil
}

// Reshape sends a command to a term's home, and returns the home once no join is under way.
// The home's leader carries a join out, whether or not anyone waits.
func (c *Cluster) Reshape(ctx context.Context, reshape *wire.Reshape) (home *wire.Heat, err error) {
	_, err = c.CallSlot(ctx, place.Home(reshape.Term), func(group uint32) *wire.Request {
		return wire.Propose(group, &wire.Command_Reshape{Reshape: reshape})
	})
	for try := 0; err == nil; try++ {
		home, err = c.DescribeHome(ctx, reshape.Term)
		if home.GetShape() != wire.Heat_JOINING {
			break
		}
		err = backOff(ctx, try)
	}
	return home, err
}
