package bench

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

func startServer(t *testing.T) Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := server.Serve(listener, routertest.New(t), server.Options{Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() {
		if err := s.Shutdown(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return Server{Addrs: []string{listener.Addr().String()}}
}

func smallConfig(operations ...string) Config {
	return Config{
		Spec:       workload.Spec{Items: 2000, Tags: 300, Seed: 1},
		Operations: operations,
		Via:        ViaSDK,
		Pace:       Pace{Callers: 4, Warmup: 10 * time.Millisecond, Duration: 100 * time.Millisecond},
	}
}

func mustRun(t *testing.T, s Server, config Config) (measured []string, report Report) {
	t.Helper()
	report, err := Run(t.Context(), s, config, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range report.Results {
		measured = append(measured, result.Operation)
	}
	return measured, report
}

// loadedRunner returns a runner whose server holds the workload.
func loadedRunner(t *testing.T) *runner {
	t.Helper()
	r := &runner{config: smallConfig(), progress: io.Discard, server: startServer(t)}
	r.workload = workload.Generate(r.config.Spec)
	if err := r.connect(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.session.Close() })
	if err := r.prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestEveryOperationEndToEnd(t *testing.T) {
	for _, via := range []string{ViaSDK, ViaHTTP} {
		t.Run(via, func(t *testing.T) {
			want := slices.DeleteFunc(OperationNames(), NeedsTemporary)
			config := smallConfig(slices.Clone(want)...)
			config.Via, config.Realistic = via, via == ViaHTTP
			slices.Reverse(config.Operations)
			measured, report := mustRun(t, startServer(t), config)
			if !slices.Equal(measured, want) {
				t.Errorf("measured %q, want %q", measured, want)
			}
			for _, result := range report.Results {
				if result.Count == 0 || (result.Checked == 0) != (result.Operation == "empty") {
					t.Errorf("%s ran %d times and checked %d answers", result.Operation, result.Count, result.Checked)
				}
				if result.Elections == nil || *result.Elections != 0 {
					t.Errorf("%s counted %v elections, want none", result.Operation, result.Elections)
				}
				if writes := result.Operation == "attach" || result.Operation == "mixed"; writes != (result.IndexLag != nil) {
					t.Errorf("%s has index lag %v", result.Operation, result.IndexLag)
				}
			}
		})
	}
}

func TestReuseLearnsEarlierAttaches(t *testing.T) {
	s, config := startServer(t), smallConfig("bool-count", "attach")
	config.Reuse = true
	for _, want := range [][]string{{"load", "bool-count", "attach"}, {"bool-count", "attach"}} {
		if measured, _ := mustRun(t, s, config); !slices.Equal(measured, want) {
			t.Errorf("measured %q, want %q", measured, want)
		}
	}
}

func TestOtherDataIsLeftAlone(t *testing.T) {
	s, config := startServer(t), smallConfig("attach")
	user, err := s.connect(client.WithNamespace(config.Namespace()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = user.Close() }()
	if _, err := user.Attach(t.Context(), "invoice", []string{"paid"}); err != nil {
		t.Fatal(err)
	}
	for _, config.Reuse = range []bool{false, true} {
		if _, err := Run(t.Context(), s, config, io.Discard); err == nil || !strings.Contains(err.Error(), config.Namespace()) {
			t.Errorf("with Reuse %t: got %v, want a refusal that names the namespace", config.Reuse, err)
		}
	}

	config.Seed++
	mustRun(t, s, config)
	for namespace, want := range map[string]int64{smallConfig().Namespace(): 1, "default": 0} {
		got, err := user.With(client.WithNamespace(namespace)).Count(t.Context(), client.Query{Strong: true})
		if err != nil || got != want {
			t.Errorf("namespace %s has %d items, want %d: %v", namespace, got, want, err)
		}
	}
}

// faultyTarget loses every attach, and spoils every answer.
type faultyTarget struct{ target }

func (faultyTarget) attach(context.Context, string, []string) error {
	time.Sleep(time.Millisecond) // or it would exhaust the small workload
	return nil
}

func (faultyTarget) tags(context.Context, string, *workload.Answer) error { return nil }

func (faultyTarget) page(context.Context, client.Query, *workload.Answer) error { return nil }

func (f faultyTarget) count(ctx context.Context, query client.Query, answer *workload.Answer) error {
	err := f.target.count(ctx, query, answer)
	if answer != nil {
		answer.Count++
	}
	return err
}

func TestWrongAnswersAndLostWritesAreCaught(t *testing.T) {
	r := loadedRunner(t)
	r.session.target = faultyTarget{r.session.target}
	for _, m := range mixes() {
		if m.name == "empty" {
			continue // it has no answer to spoil
		}
		if _, err := r.meter.measure(t.Context(), r.session.System(), m, r.config.Pace); !errors.Is(err, workload.ErrWrongAnswer) {
			t.Errorf("%s: got %v, want a wrong answer", m.name, err)
		}
	}
}

func TestARefusedRequestEndsTheRun(t *testing.T) {
	r := loadedRunner(t)
	tooLong := strings.Repeat("n", 1000)
	for _, refused := range []target{
		sdkTarget{Client: r.session.control.With(client.WithNamespace(tooLong))},
		newHTTPTarget(startServer(t), tooLong, 1, []string{""}),
	} {
		session := Session{workload: r.workload, target: refused}
		d := r.meter.newDrive(session.System(), only(workload.ItemTags), nil, Pace{Callers: 4, Duration: time.Minute})
		if _, err := d.run(t.Context()); err == nil || !strings.Contains(err.Error(), "namespace") {
			t.Errorf("%T: got %v, want the server's refusal", refused, err)
		}
	}
}
