package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/tagshard/tagshard/internal/cluster/mesh/gossip"
)

// maxLabelBytes keeps an id within a hello, and an id and a zone within gossip's metadata.
const maxLabelBytes = 200

var errOpenMode = errors.New("it is not on loopback, which needs a secret; " +
	"set TAGSHARD_SECRET to the same value on every process (make one with `openssl rand -hex 32`)")

// endpoint is where one port is bound, and the host at which others reach it.
type endpoint struct {
	bind      netip.AddrPort
	advertise netip.Addr
}

// validate finds the mistakes that need no lookup. Names to join may not resolve yet.
func (c Config) validate() error {
	if len(c.ID) > maxLabelBytes || len(c.Zone) > maxLabelBytes {
		return fmt.Errorf("a node's id and its zone may each have at most %d bytes", maxLabelBytes)
	}
	for _, seed := range c.Join {
		host, _, err := gossip.SplitAddr(seed)
		if ip, notIP := netip.ParseAddr(host); notIP == nil && c.Secret == nil && !ip.IsLoopback() {
			err = errOpenMode
		}
		if err != nil {
			return fmt.Errorf("the join address %q: %w", seed, err)
		}
	}
	return nil
}

// locate resolves the address to bind for a purpose.
func (c Config) locate(purpose, addr string) (endpoint, error) {
	bind, err := c.resolve(addr)
	if err != nil {
		return endpoint{}, fmt.Errorf("the %s address %q: %w", purpose, addr, err)
	}
	switch {
	case c.Advertise != "":
		advertised, err := c.resolve(net.JoinHostPort(c.Advertise, "0"))
		if err == nil && advertised.Addr().IsUnspecified() {
			err = errors.New("others cannot reach a wildcard")
		}
		if err != nil {
			return endpoint{}, fmt.Errorf("the advertised host %q (an IP or a name, without a port): %w", c.Advertise, err)
		}
		return endpoint{bind, advertised.Addr()}, nil
	case bind.Addr().IsUnspecified():
		private, err := privateIP()
		return endpoint{bind, private}, err
	default:
		return endpoint{bind, bind.Addr()}, nil
	}
}

func (c Config) resolve(addr string) (netip.AddrPort, error) {
	addrs, err := gossip.Resolve(context.Background(), addr)
	if err != nil {
		return netip.AddrPort{}, err
	}
	if c.Secret == nil && !addrs[0].Addr().IsLoopback() {
		return netip.AddrPort{}, errOpenMode
	}
	return addrs[0], nil
}

// privateIP returns the first private address of this machine's interfaces.
func privateIP() (netip.Addr, error) {
	addrs, err := net.InterfaceAddrs()
	for _, addr := range addrs {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil && prefix.Addr().IsPrivate() {
			return prefix.Addr(), nil
		}
	}
	return netip.Addr{}, errors.Join(errors.New("this machine has no private IP address; give the one that others reach it at with --advertise"), err)
}
