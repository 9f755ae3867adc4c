// Package pebblelog passes Pebble's messages to slog.
package pebblelog

import (
	"fmt"
	"log/slog"
)

// Logger is a pebble.Logger.
type Logger struct {
	Log *slog.Logger
	// Fatal takes what would otherwise end the process. It must not return.
	Fatal func(error)
}

// Infof logs at the debug level: Pebble's news is routine.
func (l Logger) Infof(format string, args ...any) { l.Log.Debug(fmt.Sprintf(format, args...)) }

// Errorf logs an error that Pebble survives.
func (l Logger) Errorf(format string, args ...any) { l.Log.Error(fmt.Sprintf(format, args...)) }

// Fatalf reports an error that Pebble cannot survive.
func (l Logger) Fatalf(format string, args ...any) { l.Fatal(fmt.Errorf(format, args...)) }
