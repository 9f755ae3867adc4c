package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/mesh"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Member is a node of a cluster of several processes.
type Member struct {
	*Node
	Mesh *mesh.Mesh
}

// OpenMember opens the node with the given name, and joins it to the others as link
// says, whose ID and Cluster it fills in. It returns at once: a new node hosts
// nothing until a cluster is initialized, and never bootstraps by itself.
func OpenMember(config Config, name string, link mesh.Config) (*Member, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a node: use up to 63 letters, digits, dots, dashes and underscores", name)
	}
	n, err := openStorage(config, name)
	if err != nil {
		return nil, err
	}
	m := &Member{Node: n}
	if err := disk.Catch(func() error { return m.join(link) }); err != nil {
		return nil, errors.Join(n.explain(err), m.Close())
	}
	return m, nil
}

func (m *Member) join(link mesh.Config) error {
	layout, err := m.readLayout()
	if err != nil {
		return err
	}
	link.ID, link.Cluster, link.Logger = m.id, layout.GetCluster(), m.config.Logger
	if m.Mesh, err = mesh.Open(link); err != nil {
		return err
	}
	m.cluster, m.network = cluster.New(m.id, m.Mesh), raftlog.NewNetwork(func(ctx context.Context, seat string) (net.Conn, error) {
		return m.Mesh.DialRaft(ctx, wire.NodeOf(seat))
	})
	m.cluster.VouchWith(m.Witness)
	m.cluster.Learn(layout)
	m.Mesh.Serve(m.Node, m.network.Handle)
	if _, err := m.adopt(layout); err != nil {
		return err
	}
	m.background.Go(m.guarded(func() { m.followLayout(m.life) }))
	if layout != nil && m.sawLeaving(layout) {
		m.background.Go(func() { m.checkNotRemoved(m.life) })
	}
	m.background.Go(func() { m.balanceLeaders(m.life) })
	m.background.Go(func() {
		select {
		case err := <-m.Mesh.Failed():
			m.fail(err)
		case <-m.life.Done():
		}
	})
	return nil
}

// Drain tells the others that the node is about to stop, and hands over the groups
// that it leads, so that stopping costs no election timeout. The node goes on serving.
func (m *Member) Drain(ctx context.Context) {
	m.Mesh.SetDraining()
	m.handOver(ctx)
}

// Close answers the other nodes' calls in progress, and stops the node.
func (m *Member) Close() error {
	var err error
	if m.Mesh != nil {
		err = m.Mesh.Close()
	}
	return errors.Join(err, m.Node.Close())
}
