package httpapi_test

import "testing"

func TestRebalance(t *testing.T) {
	c := newClient(t)
	c.attach("a", "x")
	c.do("POST /admin/v1/rebalance", `{"dry_run": true}`).is(200, `{"moves": [], "job": null}`)
	c.do("POST /admin/v1/rebalance", `{"groups": 1, "dry_run": true}`).is(200, `{"moves": [{"kind": "slots", "group": 2, "to_group": 1, "slots": 128}]}`)
	c.do("POST /admin/v1/rebalance", `{"groups": 0}`).fails(400, "invalid_request", "from 1 to 64")
	c.do("POST /admin/v1/rebalance", `{"groups": 65}`).fails(400, "invalid_request", "from 1 to 64")
	c.do("GET /admin/v1/jobs", "").is(200, `{"jobs": []}`)

	c.awaitJob(c.do("POST /admin/v1/rebalance", "")).is(200, `{"kind": "rebalance"}`)
	c.awaitJob(c.do("POST /admin/v1/rebalance", `{"groups": 1}`))
	c.do("GET /admin/v1/cluster", "").is(200, `{"groups": [{"id": 1, "slots": 256}]}`)
	c.query("x").finds("a")
}

func TestNodeRoutes(t *testing.T) {
	c := newClient(t)
	for _, request := range []string{"POST /admin/v1/nodes/z/drain", "DELETE /admin/v1/nodes/z/drain", "DELETE /admin/v1/nodes/z"} {
		c.do(request, "").fails(404, "not_found", `no node "z"`)
	}
	c.do("POST /admin/v1/nodes/(dev)/drain", "").fails(409, "cannot_rebalance", "Add a node first")
	c.do("DELETE /admin/v1/nodes/(dev)", "").fails(409, "cannot_rebalance", "Add a node first")
	c.do("DELETE /admin/v1/nodes/(dev)/drain?dry_run=true", "").is(200, `{"moves": []}`)
	c.awaitJob(c.do("DELETE /admin/v1/nodes/(dev)/drain", ""))
}

func TestTagPlacement(t *testing.T) {
	c := newClient(t)
	c.do("GET /admin/v1/hot-tags", "").is(200, `{"tags": []}`)
	c.attach("a", "x")
	tag := "/admin/v1/tags/" + c.tagID("x")
	c.do("GET "+tag, "").is(200, `{"name": "x", "count": 1, "split": false}`)
	c.do("POST "+tag+"/split", "").is(200, `{"count": 1, "split": true}`)
	c.do("GET /admin/v1/hot-tags", "").is(200, `{"tags": [{"name": "x", "split": true}]}`)
	c.query("x").finds("a")
	c.do("POST "+tag+"/unsplit", "").is(200, `{"count": 1, "split": false}`)
	c.with("Tagshard-Namespace", "other").do("POST "+tag+"/split", "").fails(404, "not_found", "")
	c.do("GET /admin/v1/hot-tags?limit=-1", "").fails(400, "invalid_request", "limit")
}
