package gossip

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/tagshard/tagshard/internal/event"
)

const (
	// Pauses between rounds of joining double, up to a limit that is low while no other node is up.
	minJoinPause      = 50 * time.Millisecond
	maxJoinPauseAlone = 500 * time.Millisecond
	maxJoinPause      = 5 * time.Second
	// rejoinPause spaces out the rounds that Rejoin asks for.
	rejoinPause = 400 * time.Millisecond

	resolveTimeout = 5 * time.Second
	// maxAttempts bounds the lookups and joins in flight.
	maxAttempts = 4 * maxDeparted
)

// Rejoin asks for a round of joining soon, because what gossip says seems out of
// date: nodes that restart know nothing of a process that is not on their join list.
func (g *Gossip) Rejoin() {
	g.doubted.Store(true)
	g.doubt.Notify()
}

// keepJoining runs for as long as the process, since memberlist never looks for
// a member again once it has given up on it.
func (g *Gossip) keepJoining() {
	for pause := minJoinPause; g.ctx.Err() == nil; {
		doubted := g.doubted.Swap(false)
		longest := maxJoinPause
		if alone := g.joinRound(doubted); alone {
			longest = maxJoinPauseAlone
		}
		pause = min(2*pause, longest)
		if doubted {
			_ = event.Sleep(g.ctx, rejoinPause) // the loop checks the context
		}
		ctx, cancel := context.WithTimeout(g.ctx, pause)
		_ = g.doubt.Await(ctx, g.doubted.Load) // either outcome starts a round
		cancel()
	}
}

// joinRound starts to contact the join list and the last addresses of departed nodes.
// Unless gossip is doubted it skips those of live members, so a whole cluster sends nothing.
func (g *Gossip) joinRound(doubted bool) (alone bool) {
	g.mu.Lock()
	processes, departed := g.roster.processes(), slices.Clone(g.roster.departed)
	g.mu.Unlock()
	alone = !slices.ContainsFunc(processes[1:], func(p Process) bool { return p.ID != "" })

	skipped := processes
	if doubted {
		skipped = processes[:1]
	}
	join := func(addr netip.AddrPort, report func(error)) {
		if slices.ContainsFunc(skipped, func(p Process) bool { return p.addr == addr }) {
			return
		}
		g.attempt(addr, func() {
			if _, err := g.list.Join([]string{addr.String()}); err != nil {
				report(err)
			}
		})
	}
	for _, seed := range g.config.Join {
		report := func(err error) {
			// A mismatch has a warning of its own, which comes through memberlist's log.
			if alone && !isSecretMismatch(err.Error()) {
				g.warn("no other node is reachable yet; still trying", "join", seed, "error", firstCause(err))
			}
		}
		g.attempt(seed, func() {
			addrs, err := Resolve(g.ctx, seed)
			if err != nil {
				report(err)
			}
			for _, addr := range addrs {
				if g.config.Key == nil && !addr.Addr().IsLoopback() {
					g.warn("not joining beyond loopback in open mode; set TAGSHARD_SECRET", "join", seed)
				} else {
					join(addr, report)
				}
			}
		})
	}
	for _, p := range departed {
		join(p.addr, func(error) {})
	}
	return alone
}

// attempt runs try in the background, so that a silent target holds up no other,
// unless the last attempt at that target is still running.
func (g *Gossip) attempt(target any, try func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.attempts[target] || len(g.attempts) >= maxAttempts || g.ctx.Err() != nil {
		return
	}
	g.attempts[target] = true
	go func() {
		try()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.attempts, target)
	}()
}

// firstCause strips the list, several lines long, in which memberlist wraps a failure to join.
func firstCause(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}

// SplitAddr splits HOST:PORT, whose port must be a number.
func SplitAddr(addr string) (host string, port uint16, err error) {
	host, digits, err := net.SplitHostPort(addr)
	number, notNumber := strconv.ParseUint(digits, 10, 16)
	if err != nil || notNumber != nil {
		return "", 0, errors.New("it is not HOST:PORT, such as 127.0.0.1:7946")
	}
	return host, uint16(number), nil
}

// Resolve returns every address that HOST:PORT stands for, IPv4 first. An empty host is the wildcard.
func Resolve(ctx context.Context, addr string) ([]netip.AddrPort, error) {
	host, port, err := SplitAddr(addr)
	if err != nil {
		return nil, err
	}
	if host == "" {
		return []netip.AddrPort{netip.AddrPortFrom(netip.IPv4Unspecified(), port)}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addrs[i] = netip.AddrPortFrom(ip.Unmap(), port)
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return addrs, err
}
