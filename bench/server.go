package bench

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
)

// Server says how to reach what is measured: one process, or a cluster.
type Server struct {
	Addrs []string
	// Key is empty for an open server, and TLS nil for plain text.
	Key string
	TLS *tls.Config
	// Cluster is nil unless the server is a temporary one, which runs executable.
	Cluster    *testbed.Cluster
	executable string
}

func (s Server) connect(options ...client.Option) (*client.Client, error) {
	return client.New(s.Addrs, append(options, client.WithKey(s.Key), client.WithTLS(s.TLS))...)
}

var errLeaderless = errors.New("a group has no leader")

// withElections adds to a measurement the number of elections during it.
func (r *runner) withElections(ctx context.Context, measure func() (Result, error)) (Result, error) {
	before, err := r.sumTerms(ctx)
	if errors.Is(err, client.ErrForbidden) {
		return measure()
	} else if err != nil {
		return Result{}, err
	}
	result, err := measure()
	if err != nil {
		return result, err
	}
	after, err := r.sumTerms(ctx)
	result.Elections = new(after - before)
	return result, err
}

// sumTerms waits for every group to have a leader, since only a leader reports its term.
func (r *runner) sumTerms(ctx context.Context) (sum uint64, err error) {
	err = pollWhile(errLeaderless, func() error {
		status, err := r.session.control.Cluster(ctx)
		if err != nil {
			return fmt.Errorf("read the cluster's status: %w", err)
		}
		sum = 0
		for _, group := range append(status.Groups, status.Catalog) {
			if group.Leader == "" {
				return errLeaderless
			}
			sum += group.Term
		}
		return nil
	})
	return sum, err
}
