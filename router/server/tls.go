package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// LoadTLS returns the configuration for a certificate and its key, in PEM files.
// New connections get a renewed pair as soon as both files are in place.
func LoadTLS(certFile, keyFile string, logger *slog.Logger) (*tls.Config, error) {
	files := &certificateFiles{certFile: certFile, keyFile: keyFile, logger: logger}
	if err := files.loadIfChanged(); err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		// HTTP/2 goes to gRPC, so only a client that offers nothing else may get it.
		NextProtos:     []string{"http/1.1", "h2"},
		GetCertificate: files.current,
	}, nil
}

// certificateFiles holds the last valid pair that its files had.
type certificateFiles struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu          sync.Mutex
	tried       [2]fileStamp
	certificate *tls.Certificate
}

// fileStamp changes with a file's content. It is zero for a missing file.
type fileStamp struct {
	modified time.Time
	size     int64
}

func stampOf(name string) fileStamp {
	info, err := os.Stat(name)
	if err != nil {
		return fileStamp{}
	}
	return fileStamp{info.ModTime(), info.Size()}
}

// current looks at the files for each handshake, which costs far more than that.
func (f *certificateFiles) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.loadIfChanged(); err != nil {
		f.logger.Warn("keeping the previous TLS certificate", "error", err)
	}
	return f.certificate, nil
}

func (f *certificateFiles) loadIfChanged() error {
	stamps := [2]fileStamp{stampOf(f.certFile), stampOf(f.keyFile)}
	if f.certificate != nil && stamps == f.tried {
		return nil
	}
	f.tried = stamps
	certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		return fmt.Errorf("load the TLS certificate %s with the key %s: %w", f.certFile, f.keyFile, err)
	}
	f.certificate = &certificate
	return nil
}
