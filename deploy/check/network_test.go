package check_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/miekg/dns"
)

var networksMade atomic.Int32

var isolateOnce = sync.OnceValue(func() error {
	// "ip netns" keeps its names under /run, which must not be the machine's.
	return execute("sh", "-c", "mount -t tmpfs none /run && ip link set lo up")
})

// network is a bridge with a DNS server, as an engine gives its containers. The test is at .1.
type network struct {
	t              *testing.T
	bridge, prefix string

	mu    sync.Mutex
	hosts int
	names map[string][]string
}

func newNetwork(t *testing.T) *network {
	if os.Getenv(isolatedVariable) == "" {
		skip(t, "making namespaces needs Linux, root and unshare")
	}
	needTool(t, "ip")
	must(t, isolateOnce())
	number := networksMade.Add(1)
	n := &network{t: t, bridge: fmt.Sprint("br", number), prefix: fmt.Sprintf("10.77.%d.", number), names: map[string][]string{}}
	n.ip("link add %s up type bridge", n.bridge)
	n.ip("address add %s1/24 dev %s", n.prefix, n.bridge)
	conn, err := net.ListenPacket("udp", n.prefix+"1:53")
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() { _ = dns.ActivateAndServe(nil, conn, n) }()
	return n
}

func (n *network) ip(format string, args ...any) {
	run(n.t, "ip", strings.Fields(fmt.Sprintf(format, args...))...)
}

// host is a network namespace on the bridge.
type host struct{ namespace, ip, nameserver string }

// addHost makes a host that the names then stand for. Hosts may share a name.
func (n *network) addHost(names ...string) host {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosts++
	h := host{fmt.Sprint(n.bridge, "h", n.hosts), fmt.Sprint(n.prefix, n.hosts+1), n.prefix + "1"}
	n.ip("netns add %s", h.namespace)
	n.ip("link add %[1]s up master %[2]s type veth peer name eth0 netns %[1]s", h.namespace, n.bridge)
	n.ip("-n %s address add %s/24 dev eth0", h.namespace, h.ip)
	n.ip("-n %s link set eth0 up", h.namespace)
	n.ip("-n %s link set lo up", h.namespace)
	for _, name := range names {
		n.names[name+"."] = append(n.names[name+"."], h.ip)
	}
	return h
}

func (n *network) forget(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.names, name+".")
}

func (n *network) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	n.mu.Lock()
	defer n.mu.Unlock()
	answer, question := new(dns.Msg).SetReply(query), query.Question[0]
	answer.Authoritative = true
	if len(n.names[question.Name]) == 0 {
		answer.Rcode = dns.RcodeNameError
	} else if question.Qtype == dns.TypeA {
		for _, ip := range n.names[question.Name] {
			answer.Answer = append(answer.Answer, &dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.ParseIP(ip)})
		}
	}
	_ = w.WriteMsg(answer)
}
