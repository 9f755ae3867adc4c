package testbed

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/prometheus/procfs"
)

// Resident returns the bytes of memory that a running process holds, and the most
// that it has held since it started. It needs Linux.
func (p *Process) Resident() (now, peak int64, err error) {
	if p.child == nil {
		return 0, 0, fmt.Errorf("%s is not running", p.Name)
	}
	proc, err := procfs.NewProc(p.child.Pid)
	if err != nil {
		return 0, 0, err
	}
	status, err := proc.NewStatus()
	return int64(status.VmRSS), int64(status.VmHWM), err
}

// DiskBytes returns the size of a node's data, and apart from it that of its Raft log.
func (p *Process) DiskBytes() (state, log int64, err error) {
	dir := p.dataDir()
	state, stateErr := TreeBytes(filepath.Join(dir, "state"))
	log, logErr := TreeBytes(filepath.Join(dir, "log"))
	return state, log, errors.Join(stateErr, logErr)
}

// TreeBytes adds up the files at or under root. A server may be deleting some meanwhile.
func TreeBytes(root string) (total int64, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case err == nil && !info.IsDir():
			total += info.Size()
		case path != root && errors.Is(err, fs.ErrNotExist):
			return nil
		}
		return err
	})
	return total, err
}
