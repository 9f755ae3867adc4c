package raftlog

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// repeatInterval is how often one of Raft's error messages may be a warning.
const repeatInterval = 30 * time.Second

func orDiscard(logger *slog.Logger) *slog.Logger {
	if logger == nil {
		return slog.New(slog.DiscardHandler)
	}
	return logger
}

// raftLogger passes hashicorp/raft's messages to slog. The library warns of
// routine events and repeats an error several times a second while a peer is
// down, so only an occasional error rises above the debug level.
type raftLogger struct {
	hclog.Logger
	logger *slog.Logger

	mu     sync.Mutex
	warned map[string]time.Time // by message, which are constants
}

func newRaftLogger(logger *slog.Logger) *raftLogger {
	return &raftLogger{Logger: hclog.NewNullLogger(), logger: logger, warned: map[string]time.Time{}}
}

func (l *raftLogger) Info(msg string, args ...any) { l.log(slog.LevelDebug, msg, args) }
func (l *raftLogger) Warn(msg string, args ...any) { l.log(slog.LevelDebug, msg, args) }

func (l *raftLogger) Error(msg string, args ...any) {
	level := slog.LevelDebug
	l.mu.Lock()
	if time.Since(l.warned[msg]) > repeatInterval {
		l.warned[msg] = time.Now()
		level = slog.LevelWarn
	}
	l.mu.Unlock()
	l.log(level, msg, args)
}

func (l *raftLogger) log(level slog.Level, msg string, args []any) {
	ctx := context.Background()
	if !l.logger.Enabled(ctx, level) {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		if format, ok := arg.(hclog.Format); ok && len(format) > 0 {
			texts[i] = fmt.Sprintf(fmt.Sprint(format[0]), format[1:]...)
		} else {
			texts[i] = fmt.Sprint(arg)
		}
	}
	l.logger.Log(ctx, level, "raft: "+msg, texts...)
}
