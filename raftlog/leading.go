package raftlog

import "context"

// WhileLeading runs work for each term in which the replica leads, with a context
// that ends with the term. It returns once ctx has ended and work has returned.
func (r *Replica) WhileLeading(ctx context.Context, work func(ctx context.Context)) {
	for ctx.Err() == nil {
		changed := r.LeadershipChanged()
		term, end := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() {
			defer close(done)
			if _, leading := r.Leading(); leading {
				work(term)
			}
		}()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		end()
		<-done
	}
}
