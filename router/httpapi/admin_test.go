package httpapi_test

import "testing"

func TestAdmin(t *testing.T) {
	c := newClient(t).with("Authorization", "Bearer ignored-in-open-mode")
	c.do("POST /admin/v1/init", "").fails(409, "already_initialized", "")
	c.do("POST /admin/v1/init", `{"groups": -1}`).fails(400, "invalid_request", "groups")
	c.do("GET /admin/v1/cluster", "").is(200, `{"initialized": true, "healthy": true, "jobs_running": 0,
		"nodes": [{"state": "up", "zone": ""}], "catalog": {"id": 0, "slots": 0}, "groups": [{"id": 1, "behind": []}, {"id": 2}]}`)

	c.do("POST /v1/content/a/tags", `{"tag_name": "x"}`).is(201, `{}`)
	c.do("POST /admin/v1/verify", "").is(200, `{"ok": true, "items": 1, "differences": 0, "details": []}`)
	c.do("POST /admin/v1/verify", `{"repair": true}`).is(200, `{"ok": true, "items": 1, "repaired": 0}`)
	c.do("GET /admin/v1/keys", "").is(200, `{"keys": []}`)
}
