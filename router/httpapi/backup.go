package httpapi

import (
	"cmp"
	"net/http"
	"reflect"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
)

const (
	backupType      = "application/octet-stream"
	checkBackupPath = "/admin/v1/backup/check"
)

// backupFile stands, in a route's description, for a backup.
type backupFile struct{}

type backupSummary struct {
	BeganAt    time.Time `json:"began_at" doc:"The backup holds every write acknowledged before this."`
	Namespaces int64     `json:"namespaces"`
	Tags       int64     `json:"tags"`
	Items      int64     `json:"items"`
	Ticket     string    `json:"ticket,omitzero" doc:"From a check: it lets this backup be restored into this cluster."`
}

type restoreParameters struct {
	Ticket string `json:"ticket,omitzero" doc:"What the check of the same file answered. Required."`
}

func (s *server) backupRoutes() []route {
	file, summary, ok := reflect.TypeFor[backupFile](), reflect.TypeFor[backupSummary](), []int{http.StatusOK}
	return []route{{
		operation: auth.Backup, method: http.MethodGet, path: "/admin/v1/backup", summary: "Take a backup", statuses: ok,
		input: reflect.TypeFor[noInput](), output: file, serve: s.takeBackup,
	}, {
		operation: auth.Restore, method: http.MethodPost, path: checkBackupPath, summary: "Check a backup", statuses: ok,
		input: file, output: summary, serve: s.checkBackup,
	}, {
		operation: auth.Restore, method: http.MethodPost, path: "/admin/v1/restore", summary: "Restore a backup", statuses: ok,
		input: file, parameters: reflect.TypeFor[restoreParameters](), output: summary, serve: s.restore,
	}}
}

func (s *server) takeBackup(c *call) error {
	if err := cmp.Or(fields(nil).decode(c, http.MethodGet, &noInput{}), c.share.Grow(capacity.BackupBytes)); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", backupType)
	c.w.Header().Set("Cache-Control", "no-store")
	if c.r.Method == http.MethodHead {
		return nil
	}
	out := download{call: c}
	_, err := s.router.Backup(c.r.Context(), &out)
	if c.allowWriting(c.stall); err == nil || !out.started {
		return err
	}
	// The 200 has gone out, so the connection is broken instead. The file lacks its end, and no restore takes it.
	c.record(err)
	panic(http.ErrAbortHandler)
}

func (s *server) checkBackup(c *call) error {
	if err := cmp.Or(fields(nil).decodeParameters(c, http.MethodPost, reflect.Value{}), c.share.Grow(capacity.BackupBytes)); err != nil {
		return err
	}
	return c.writeBackupSummary(s.router.CheckBackup(c.r.Context(), upload{c}))
}

func (s *server) restore(c *call) error {
	var in restoreParameters
	// Read as a GET's are, since the body is the file.
	err := fieldsOf(reflect.TypeOf(in)).decodeParameters(c, http.MethodGet, reflect.ValueOf(&in).Elem())
	if err == nil && in.Ticket == "" {
		err = invalid("a restore needs ?ticket=, which a POST of the same file to %s answers with. Nothing was changed", checkBackupPath)
	}
	if err = cmp.Or(err, c.share.Grow(capacity.BackupBytes)); err != nil {
		return c.refuseUpload(err)
	}
	return c.writeBackupSummary(s.router.Restore(c.r.Context(), upload{c}, in.Ticket))
}

func (c *call) writeBackupSummary(m *api.BackupSummary, err error) error {
	if err != nil {
		return c.refuseUpload(err)
	}
	return c.writeJSON(http.StatusOK, backupSummary{
		BeganAt: timeOf(m.BeganAtUnixMs), Namespaces: m.Namespaces, Tags: m.Tags, Items: m.Items, Ticket: m.Ticket,
	})
}

// refuseUpload lets a client that is still sending a large file hear the reason.
func (c *call) refuseUpload(err error) error {
	c.uploading = true
	return err
}
