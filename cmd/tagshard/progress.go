package main

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress counts the bytes written to it in a bar. Off a terminal it draws nothing.
type progress struct {
	bar *progressbar.ProgressBar
}

// newProgress takes -1 for a size that is not known.
func newProgress(w io.Writer, doing string, size int64) progress {
	if !isTerminal(w) {
		return progress{}
	}
	return progress{progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(doing),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)}
}

// Write ignores the bar's errors, as when a file grows past its size: they must not stop the work.
func (p progress) Write(data []byte) (int, error) {
	if p.bar != nil {
		_ = p.bar.Add(len(data))
	}
	return len(data), nil
}

func (p progress) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
