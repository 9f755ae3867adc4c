package testbed

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"strings"
	"time"
)

// subnet exists only inside the namespaces. The hub has its first address.
const subnet = "10.77.0.1/16"

// Every host has these ports to itself.
const (
	listenPort = 7701
	peerPort   = 7702
	gossipPort = 7703
)

// dialTimeout ends the wait for an address that a host has left.
const dialTimeout = time.Second

// network is a bridge in a namespace of its own, the hub, with a namespace for each host.
type network struct {
	hub     *namespace
	last    netip.Prefix // the address given out last
	hosts   []*host
	closers []io.Closer
}

type host struct {
	network   *network
	namespace *namespace
	ip        netip.Addr
}

// CanIsolate returns why this program cannot run an isolated cluster, or nil.
func CanIsolate() error {
	n, err := newNetwork()
	if err != nil {
		return err
	}
	_, err = n.addHost()
	return errors.Join(explainIsolation(err), n.close())
}

func explainIsolation(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("partitions need Linux, root, iproute2 and nftables: %w", err)
}

func newNetwork() (*network, error) {
	hub, err := newNamespace()
	if err != nil {
		return nil, explainIsolation(err)
	}
	n := &network{hub: hub, last: netip.MustParsePrefix(subnet), closers: []io.Closer{hub}}
	if err := hub.ip("link add name hub up type bridge", "address add "+subnet+" dev hub"); err != nil {
		return nil, errors.Join(explainIsolation(err), n.close())
	}
	return n, nil
}

func (n *network) addHost() (*host, error) {
	inside, err := newNamespace()
	if err != nil {
		return nil, err
	}
	h := &host{network: n, namespace: inside}
	n.hosts, n.closers = append(n.hosts, h), append(n.closers, inside)
	link := fmt.Sprintf("link add name host%d master hub up type veth peer name eth0 netns %s", len(n.hosts), inside.path())
	if err := n.hub.ip(link); err != nil {
		return nil, err
	}
	if err := inside.ip("link set lo up", "link set eth0 up"); err != nil {
		return nil, err
	}
	// Dropping on arrival tells the sender nothing, as a broken switch would.
	return h, inside.run(`table ip faults {
		set unheard { type ipv4_addr; }
		chain input { type filter hook input priority 0; ip saddr @unheard drop; }
	}`, "nft", "--file", "-")
}

// relocate gives the host an address that no host has had.
func (h *host) relocate() (*location, error) {
	n := h.network
	n.last = netip.PrefixFrom(n.last.Addr().Next(), n.last.Bits())
	h.ip = n.last.Addr()
	if err := h.namespace.ip("address flush dev eth0", "address add "+n.last.String()+" dev eth0"); err != nil {
		return nil, err
	}
	addr := func(port uint16) string { return netip.AddrPortFrom(h.ip, port).String() }
	door, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	n.closers = append(n.closers, door)
	go n.forward(door, addr(listenPort))
	return &location{listen: addr(listenPort), peer: addr(peerPort), gossip: addr(gossipPort), reach: door.Addr().String()}, nil
}

// forward carries connections from loopback into the network, which has no other way in.
// They come from the hub, so no partition cuts them.
func (n *network) forward(door net.Listener, addr string) {
	for {
		outer, err := door.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = outer.Close() }()
			var inner net.Conn
			if n.hub.do(func() (err error) {
				inner, err = net.DialTimeout("tcp", addr, dialTimeout)
				return err
			}) != nil {
				return
			}
			go func() {
				_, _ = io.Copy(inner, outer)
				_ = inner.Close()
			}()
			_, _ = io.Copy(outer, inner)
		}()
	}
}

func (n *network) close() error {
	var failures []error
	for _, closer := range n.closers {
		failures = append(failures, closer.Close())
	}
	return errors.Join(failures...)
}

// Drop silently loses every packet from any of senders to any of receivers, until Heal.
func (c *Cluster) Drop(senders, receivers []*Process) error {
	if c.network == nil {
		return errors.New("only an isolated cluster can be partitioned")
	}
	var ips []string
	for _, p := range senders {
		ips = append(ips, p.host.ip.String())
	}
	for _, p := range receivers {
		if err := p.host.namespace.run("", "nft", "add element ip faults unheard { "+strings.Join(ips, ", ")+" }"); err != nil {
			return err
		}
	}
	return nil
}

// Partition is Drop in both directions.
func (c *Cluster) Partition(side, otherSide []*Process) error {
	if err := c.Drop(side, otherSide); err != nil {
		return err
	}
	return c.Drop(otherSide, side)
}

// Heal ends every partition.
func (c *Cluster) Heal() error {
	if c.network == nil {
		return nil
	}
	for _, h := range c.network.hosts {
		if err := h.namespace.run("", "nft", "flush set ip faults unheard"); err != nil {
			return err
		}
	}
	return nil
}

func (ns *namespace) ip(commands ...string) error {
	return ns.run(strings.Join(commands, "\n")+"\n", "ip", "-batch", "-")
}

// run runs a tool inside the namespace.
func (ns *namespace) run(input, tool string, args ...string) error {
	return ns.do(func() error {
		cmd := exec.Command(tool, args...)
		cmd.Stdin = strings.NewReader(input)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w %s", cmd, err, strings.TrimSpace(string(output)))
		}
		return nil
	})
}
