package server_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/client"
)

func TestBackupAndRestoreWithKeys(t *testing.T) {
	t.Parallel()
	const newAdminKey = "admin-key-of-the-new-cluster"
	ctx, source := t.Context(), serveSecured(t, openNode(t), adminKey)
	_, writer := source.mint(client.RoleWrite, "")
	_, boundAdmin := source.mint(client.RoleAdmin, "team")
	revokedID, revoked := source.mint(client.RoleRead, "")
	check(t, source.sdk(adminKey).RevokeKey(ctx, revokedID))
	written, err := source.sdk(writer).Attach(ctx, "a", []string{"bug"})
	check(t, err)
	var file bytes.Buffer
	for _, key := range []string{writer, boundAdmin} {
		_, err = source.sdk(key).Backup(ctx, &file)
		wantKind(t, err, client.ErrForbidden)
		_, err = source.sdk(key).Restore(ctx, strings.NewReader(""))
		wantKind(t, err, client.ErrForbidden)
		for _, request := range []string{"GET /admin/v1/backup", "POST /admin/v1/backup/check", "POST /admin/v1/restore"} {
			source.wantHTTP(http.StatusForbidden, "forbidden", key, request, "")
		}
	}
	if summary, err := source.sdk(adminKey).Backup(ctx, &file); err != nil || summary.Items != 1 {
		t.Fatalf("the backup: %+v, %v", summary, err)
	}
	_, downloaded := source.http(adminKey, "GET /admin/v1/backup", "")

	// Each interface restores what the other took.
	for _, restore := range []func(secured){
		func(target secured) {
			operator := target.sdk(newAdminKey)
			_, err := operator.Restore(ctx, strings.NewReader(downloaded[:len(downloaded)-1]))
			wantKind(t, err, client.ErrInvalid)
			check(t, operator.Export(ctx, &bytes.Buffer{}))
			_, err = operator.Restore(ctx, strings.NewReader(downloaded))
			check(t, err)
			_, err = operator.Restore(ctx, strings.NewReader(downloaded))
			wantKind(t, err, client.ErrNotEmpty)
		},
		func(target secured) {
			target.wantHTTP(http.StatusBadRequest, "/admin/v1/backup/check", newAdminKey, "POST /admin/v1/restore", file.String())
			target.wantHTTP(http.StatusBadRequest, "invalid_backup", newAdminKey, "POST /admin/v1/backup/check", file.String()[:100]+strings.Repeat("x", 12<<20))
			var checked struct{ Ticket string }
			_, answer := target.http(newAdminKey, "POST /admin/v1/backup/check", file.String())
			check(t, json.Unmarshal([]byte(answer), &checked))
			target.wantHTTP(http.StatusOK, `"items":1`, newAdminKey, "POST /admin/v1/restore?ticket="+checked.Ticket, file.String())
			target.wantHTTP(http.StatusConflict, "not_empty", newAdminKey, "POST /admin/v1/restore?ticket="+checked.Ticket, file.String())
		},
	} {
		target := serveSecured(t, openNode(t), newAdminKey)
		target.wantHTTP(http.StatusUnauthorized, "unknown", writer, "GET /v1/content/a", "")
		restore(target)
		target.wantHTTP(http.StatusOK, written.Item.Tags[0].ID, writer, "GET /v1/content/a", "")
		target.wantHTTP(http.StatusUnauthorized, "revoked", revoked, "GET /v1/content/a", "")
		target.wantHTTP(http.StatusBadRequest, "before a restore", writer, "GET /v1/search?token="+written.Token, "")
	}
}
