package gossip

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/hashicorp/memberlist"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/codec"
)

const (
	metadataVersion = 1
	drainingFlag    = 1
)

// Process is one run of a node or, if its ID is empty, of a router.
type Process struct {
	cluster.Member
	// Name is random, and is what memberlist knows it by.
	Name string
	addr netip.AddrPort
	// startedNanos, by its own clock, only orders processes that claim the same thing.
	startedNanos int64
}

// compareAge puts the process that started earlier first. Every observer gets the same order.
func compareAge(a, b Process) int {
	return cmp.Or(cmp.Compare(a.startedNanos, b.startedNanos), cmp.Compare(a.Name, b.Name))
}

func (p Process) sharesNodeName(other Process) bool {
	return p.ID != "" && cluster.NameOf(p.ID) == cluster.NameOf(other.ID)
}

func (p Process) isForeignTo(other Process) bool {
	return p.Cluster != 0 && other.Cluster != 0 && p.Cluster != other.Cluster
}

func (p Process) metadata() []byte {
	data := []byte{metadataVersion, 0}
	if p.Draining {
		data[1] |= drainingFlag
	}
	data = binary.AppendVarint(binary.AppendUvarint(data, p.Cluster), p.startedNanos)
	for _, text := range []string{p.ID, p.Zone, p.PeerAddr} {
		data = codec.AppendBytes(data, text)
	}
	return data
}

// processOf copies what it keeps. It ignores trailing metadata, which a later release may add.
func processOf(node *memberlist.Node) (Process, error) {
	r := codec.NewReader(node.Meta)
	if version := r.Byte(); version != metadataVersion {
		return Process{}, fmt.Errorf("its metadata has version %d, not %d", version, metadataVersion)
	}
	ip, _ := netip.AddrFromSlice(node.Addr)
	p := Process{Name: node.Name, addr: netip.AddrPortFrom(ip.Unmap(), node.Port)}
	p.Up, p.Draining, p.Cluster, p.startedNanos = true, r.Byte()&drainingFlag != 0, r.Uvarint(), r.Varint()
	p.ID, p.Zone, p.PeerAddr = string(r.Bytes()), string(r.Bytes()), string(r.Bytes())
	return p, r.Err()
}
