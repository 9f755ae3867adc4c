// Package testbed runs a cluster of real tagshard processes on this machine,
// and does to them what failures do.
//
// Traffic stays on loopback, or in network namespaces that have no link to the
// machine's own. Close ends every process and removes every file. On Linux the
// processes and namespaces also go when their parent is killed.
//
// One goroutine drives a Cluster. Others may use a Process's Addr and Client.
package testbed

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tagshard/tagshard/client"
)

const (
	defaultZones    = 3
	defaultReplicas = 3
)

// Config describes a cluster.
type Config struct {
	// Executable is the tagshard command to run.
	Executable string
	// Nodes are named n1, n2 and so on, and take turns among three zones.
	// Routers are named r1, r2 and so on.
	Nodes, Routers int
	// Groups and MemoryBytes are the server's defaults if zero.
	Groups      int
	MemoryBytes int64
	// NodeFlags are added to each node's command line.
	NodeFlags []string
	// Isolated gives each process a network namespace, which partitions need. See CanIsolate.
	Isolated bool
	// Secret secures the cluster. Without one, an isolated cluster makes its own, and any other runs open.
	Secret string
	// TLS secures the cluster, and serves callers over TLS. The certificate covers the first addresses of Nodes and Routers.
	TLS bool
}

// Cluster is a set of processes, and the directory that holds their data and logs.
type Cluster struct {
	Nodes, Routers []*Process
	// Key is the admin key, or empty if the cluster runs open.
	Key string
	// Join holds gossip addresses that processes join besides each other's.
	Join []string

	config   Config
	dir      string
	network  *network    // nil on loopback
	trust    *tls.Config // nil for plain text
	clients  []*client.Client
	keepLogs bool
}

// New prepares a cluster, and starts none of it. The caller must Close it.
func New(config Config) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "tagshard-testbed-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{config: config, dir: dir}
	if err := c.prepare(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) prepare() (err error) {
	if c.config.Isolated {
		c.config.Secret = cmp.Or(c.config.Secret, rand.Text())
		if c.network, err = newNetwork(); err != nil {
			return err
		}
	}
	if c.config.TLS {
		c.config.Secret = cmp.Or(c.config.Secret, rand.Text())
		c.trust = &tls.Config{RootCAs: x509.NewCertPool()}
	}
	if c.config.Secret != "" {
		c.Key = rand.Text()
	}
	for range c.config.Nodes {
		if _, err := c.AddNextNode(); err != nil {
			return err
		}
	}
	for i := range c.config.Routers {
		if _, err := c.add(&c.Routers, &Process{Name: "r" + strconv.Itoa(i+1), command: "router"}); err != nil {
			return err
		}
	}
	if c.config.TLS {
		return c.certify()
	}
	return nil
}

// AddNode adds a node that has not started.
func (c *Cluster) AddNode(name, zone string) (*Process, error) {
	return c.add(&c.Nodes, &Process{Name: name, Zone: zone, command: "node"})
}

// AddDev adds a "tagshard dev" that has not started: a whole cluster by itself, which needs no Init.
func (c *Cluster) AddDev() (*Process, error) {
	return c.add(&c.Nodes, &Process{Name: "dev", command: "dev"})
}

func (c *Cluster) add(list *[]*Process, p *Process) (_ *Process, err error) {
	p.cluster = c
	if c.network != nil {
		if p.host, err = c.network.addHost(); err != nil {
			return nil, err
		}
	}
	if err := p.Move(); err != nil {
		return nil, err
	}
	*list = append(*list, p)
	return p, nil
}

// Processes returns the routers, and then the nodes.
func (c *Cluster) Processes() []*Process { return slices.Concat(c.Routers, c.Nodes) }

// Start starts every process that is not running.
func (c *Cluster) Start(ctx context.Context) error {
	for _, p := range c.Processes() {
		if err := p.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Connect returns a client that fails over between processes. The cluster closes it.
func (c *Cluster) Connect(processes ...*Process) (*client.Client, error) {
	return c.connect(Addrs(processes))
}

// connect's clients send no tokens, so they see the index as a stranger would.
func (c *Cluster) connect(addrs []string) (*client.Client, error) {
	connected, err := client.New(addrs, client.WithKey(c.Key), client.WithTLS(c.trust), client.WithoutReadYourWrites())
	if err == nil {
		c.clients = append(c.clients, connected)
	}
	return connected, err
}

// Addrs returns where each process serves callers.
func Addrs(processes []*Process) (addrs []string) {
	for _, p := range processes {
		addrs = append(addrs, p.Addr())
	}
	return addrs
}

// KeepLogs makes Close spare the logs, and whatever else the caller puts in the returned directory.
func (c *Cluster) KeepLogs() (dir string) {
	c.keepLogs = true
	return c.dir
}

// Close kills the processes, since their data is about to go, and removes everything.
func (c *Cluster) Close() error {
	var failures []error
	for _, connected := range c.clients {
		failures = append(failures, connected.Close())
	}
	for _, p := range c.Processes() {
		p.Kill()
	}
	if c.network != nil {
		failures = append(failures, c.network.close())
	}
	doomed := c.dir
	if c.keepLogs {
		doomed = c.dataDir()
	}
	if err := errors.Join(append(failures, os.RemoveAll(doomed))...); err != nil {
		return fmt.Errorf("remove the cluster: %w", err)
	}
	return nil
}

func (c *Cluster) dataDir() string { return filepath.Join(c.dir, "data") }
