package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// packages are conda-forge's, each as NAME=VERSION, and are installed together.
type packages []string

// prefix returns where the packages live. Root's go in the system's cache, because
// its servers run as nobody, who may not enter root's home.
func (p packages) prefix() (string, error) {
	cache, err := os.UserCacheDir()
	if os.Geteuid() == 0 {
		cache, err = "/var/cache", nil
	}
	return filepath.Join(cache, "tagshard", "peers", strings.ReplaceAll(strings.Join(p, "+"), "=", "-")), err
}

func (p packages) install(ctx context.Context) error {
	if len(p) == 0 {
		return nil
	}
	prefix, err := p.prefix()
	if err != nil {
		return err
	}
	// The mark comes last, so an interrupted install starts over.
	mark := filepath.Join(prefix, "installed")
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	log.Printf("installing %s into %s", strings.Join(p, " and "), prefix)
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, p...)
	output, err := exec.CommandContext(ctx, "micromamba", args...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("the peers come from conda-forge: put micromamba on the PATH")
	} else if err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, output)
	}
	return os.WriteFile(mark, nil, 0o644)
}
