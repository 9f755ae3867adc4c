package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

// Session is the connections through which one workload is driven on tagshard.
type Session struct {
	server   Server
	workload *workload.Workload
	// target carries the measured operations.
	target target
	// control loads, probes and verifies. It sends no tokens, so it sees the
	// index as a stranger would.
	control *client.Client
}

// Open prepares to send a workload's operations via ViaSDK or ViaHTTP, from at most so many callers.
func (s Server) Open(w *workload.Workload, via string, callers int) (*Session, error) {
	namespace := w.Spec().Namespace()
	control, err := s.connect(client.WithNamespace(namespace), client.WithoutReadYourWrites())
	if err != nil {
		return nil, err
	}
	session := &Session{server: s, workload: w, control: control}
	if via == ViaHTTP {
		session.target = newHTTPTarget(s, namespace, callers, w.Spec().Users())
		return session, nil
	}
	shared, err := s.connect(client.WithNamespace(namespace))
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	session.target = newSDKTarget(shared, w.Spec().Users())
	return session, nil
}

// Close disconnects.
func (s *Session) Close() error { return errors.Join(s.target.Close(), s.control.Close()) }

// System returns the server as a Meter needs it.
func (s *Session) System() System {
	return System{
		NewCaller: func() Perform { return (&caller{target: s.target, workload: s.workload}).do },
		CatchUp:   s.catchUp,
		Verify:    s.verify,
		ProbeLag: func(ctx context.Context, stop <-chan struct{}) (*Percentiles, error) {
			return probeLag(ctx, s.control, stop)
		},
	}
}

// ImportFile writes the workload to a file at path, and then times "tagshard import"
// of it into a temporary server, until the index has it all.
func (s *Session) ImportFile(ctx context.Context, path string) (time.Duration, error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	// Unsynced, the file would be written back during the import, ahead of the server's own fsyncs.
	if err := errors.Join(s.workload.WriteJSONLines(file), file.Sync(), file.Close()); err != nil {
		return 0, fmt.Errorf("write the workload: %w", err)
	}
	start := time.Now()
	if err := s.server.runCommand(ctx, s.workload.Spec().Namespace(), nil, "import", path); err != nil {
		return 0, err
	}
	err = s.catchUp(ctx)
	return time.Since(start), err
}
