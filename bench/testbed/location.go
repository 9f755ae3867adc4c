package testbed

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"runtime"

	"github.com/tagshard/tagshard/client"
)

// location is a process's addresses. They are chosen before it starts, so that
// processes can start in any order and each be told of all the others.
type location struct {
	listen, peer, gossip string
	// reach leads to listen from outside any namespace.
	reach  string
	client *client.Client
}

// Move gives a stopped process new addresses, for its next start.
func (p *Process) Move() (err error) {
	var at *location
	if p.host != nil {
		at, err = p.host.relocate()
	} else {
		at, err = loopbackLocation()
	}
	if err != nil {
		return err
	}
	if at.client, err = p.cluster.connect([]string{at.reach}); err != nil {
		return err
	}
	p.location.Store(at)
	return nil
}

// loopbackLocation finds three free ports. Linux answers on all of 127/8, so there a
// process gets an address to itself, and nothing takes its ports while it is down.
func loopbackLocation() (*location, error) {
	ip := [4]byte{127, 0, 0, 1}
	if runtime.GOOS == "linux" {
		for i := 1; i < len(ip); i++ {
			ip[i] = byte(1 + rand.IntN(254))
		}
	}
	at := new(location)
	for _, addr := range []*string{&at.listen, &at.peer, &at.gossip} {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(netip.AddrFrom4(ip), 0).String())
		if err != nil {
			return nil, err
		}
		// Held until all three are chosen, so that they differ.
		defer func() { _ = listener.Close() }()
		*addr = listener.Addr().String()
	}
	at.reach = at.listen
	return at, nil
}
