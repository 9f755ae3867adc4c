package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tagshard/tagshard/bench/workload"
)

const (
	itemsPerBulk = 10_000

	// openSearchIndex is sorted newest first, and caches no answer. It has n for an item's number, id, and tags.
	openSearchIndex = `{
  "settings": {"number_of_shards": 1, "number_of_replicas": 0, "sort.field": "n", "sort.order": "desc",
    "queries.cache.enabled": false, "requests.cache.enable": false,
    "refresh_interval": "-1", "translog.durability": "async", "translog.flush_threshold_size": "2gb"},
  "mappings": {"properties": {"n": {"type": "integer", "index": false}, "id": {"type": "keyword", "index": false},
    "tags": {"type": "keyword", "doc_values": false}}}}`

	pageRequest  = `{"size":20,"track_total_hits":false,"sort":[{"n":"desc"}],"stored_fields":"_none_","docvalue_fields":["id"],"query":{"bool":{`
	countRequest = `{"size":0,"track_total_hits":true,"query":{"bool":{`
	addTagScript = `{"script":{"source":"if (!ctx._source.tags.contains(params.tag)) ctx._source.tags.add(params.tag)","params":{"tag":"`
)

type openSearch struct {
	*site
	transport *http.Transport
	origin    string
}

func startOpenSearch(ctx context.Context, at *site) (server, error) {
	ports, err := freePorts(2)
	if err != nil {
		return nil, err
	}
	home, err := copyOpenSearch(at)
	if err != nil {
		return nil, err
	}
	cmd := at.command(syscall.SIGKILL, filepath.Join(home, "bin", "opensearch"),
		"-Enetwork.host="+loopback, "-Ehttp.port="+ports[0], "-Etransport.port="+ports[1], "-Ediscovery.type=single-node", "-Enode.name=peer",
		"-Eindices.memory.index_buffer_size=25%", "-Ecluster.routing.allocation.disk.threshold_enabled=false")
	cmd.Env = append(cmd.Env, "OPENSEARCH_JAVA_HOME="+filepath.Join(at.prefix, "lib", "jvm"), "OPENSEARCH_JAVA_OPTS=-Xms3g -Xmx3g", "OPENSEARCH_TMPDIR="+at.data())
	if err := at.serve(cmd); err != nil {
		return nil, err
	}
	o := &openSearch{site: at, origin: "http://" + loopback + ":" + ports[0]}
	o.transport = &http.Transport{MaxIdleConnsPerHost: callers, DisableCompression: true, ResponseHeaderTimeout: patience}
	at.onClose(o.transport.CloseIdleConnections)
	return o, at.await(func() error { return o.send(ctx, "GET /_cluster/health?wait_for_status=green", "", nil) })
}

// copyOpenSearch gives the server a home of its own, since it writes there.
func copyOpenSearch(at *site) (home string, err error) {
	home = at.data("home")
	err = errors.Join(os.CopyFS(home, os.DirFS(filepath.Join(at.prefix, "libexec", "opensearch"))),
		os.MkdirAll(filepath.Join(home, "plugins"), 0o700))
	if err != nil {
		return "", err
	}
	return home, filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error { return errors.Join(err, at.give(path)) })
}

// send takes a method and a path. It decodes the answer into document, unless that is nil.
func (o *openSearch) send(ctx context.Context, route, body string, document any) error {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, o.origin+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := o.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	switch {
	case err == nil && response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s: %s: %.500s", route, response.Status, text)
	case err == nil && document != nil:
		return json.Unmarshal(text, document)
	}
	return err
}

// sendAll sends requests that have no body.
func (o *openSearch) sendAll(ctx context.Context, routes ...string) error {
	for _, route := range routes {
		if err := o.send(ctx, route, "", nil); err != nil {
			return err
		}
	}
	return nil
}

// load goes on to merge the index into one segment, and to make each write durable.
func (o *openSearch) load(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	if err := o.send(ctx, "PUT /items", openSearchIndex, nil); err != nil {
		return 0, err
	}
	if err := inBatches(ctx, o.items(), itemsPerBulk, loaders, func(first, end int32) error { return o.bulk(ctx, first, end) }); err != nil {
		return 0, err
	}
	if err := o.sendAll(ctx, "POST /items/_refresh", "POST /items/_flush"); err != nil {
		return 0, err
	}
	took := time.Since(start)
	if err := o.sendAll(ctx, "POST /items/_forcemerge?max_num_segments=1", "POST /items/_refresh", "POST /items/_flush"); err != nil {
		return 0, err
	}
	return took, o.send(ctx, "PUT /items/_settings", `{"refresh_interval": "1s", "translog.durability": "request"}`, nil)
}

// bulk escapes nothing, because generated ids and names never need it.
func (o *openSearch) bulk(ctx context.Context, first, end int32) error {
	var lines strings.Builder
	for item := first; item < end; item++ {
		fmt.Fprintf(&lines, `{"index":{"_id":"%[1]s"}}`+"\n"+`{"n":%[2]d,"id":"%[1]s","tags":["%[3]s"]}`+"\n",
			o.ItemID(item), item, strings.Join(o.namesOf(o.TagsOf(item)), `","`))
	}
	var summary struct{ Errors bool }
	err := o.send(ctx, "POST /items/_bulk?filter_path=errors", lines.String(), &summary)
	if summary.Errors {
		return fmt.Errorf("the server refused some of the items from %s on", o.ItemID(first))
	}
	return err
}

func (o *openSearch) plans(r row) []plan {
	if r.kind == workload.Empty {
		return nil
	}
	p := shared("http", o.perform, o.perform)
	p.CatchUp = func(ctx context.Context) error { return o.sendAll(ctx, "POST /items/_refresh") }
	return []plan{p}
}

func (o *openSearch) request(op workload.Operation) (route, body string) {
	term := func(i int) string { return `{"term":{"tags":"` + o.TagName(op.Tags[i]) + `"}}` }
	var clauses string
	switch {
	case op.Kind == workload.Attach:
		return "POST /items/_update/" + o.ItemID(op.Item) + "?retry_on_conflict=64&filter_path=result", addTagScript + o.TagName(op.Tags[0]) + `"}}}`
	case op.Kind == workload.ItemTags:
		return "GET /items/_source/" + o.ItemID(op.Item), ""
	case op.Kind == workload.BoolCount:
		clauses = `"should":[` + term(0) + "," + term(1) + `],"must_not":` + term(2)
	case op.Kind.Terms() == 2:
		clauses = `"filter":[` + term(0) + "," + term(1) + "]"
	default:
		clauses = `"filter":` + term(0)
	}
	if body = pageRequest; op.Kind.Counts() {
		body = countRequest
	}
	return "POST /items/_search?filter_path=hits.total.value,hits.hits.fields", body + clauses + "}}}"
}

// perform decodes only the answers that are wanted, as the driver of tagshard's HTTP API does.
func (o *openSearch) perform(ctx context.Context, op workload.Operation, answer *workload.Answer) error {
	route, body := o.request(op)
	if answer == nil {
		return o.send(ctx, route, body, nil)
	}
	var document struct {
		Tags []string
		Hits struct {
			Total struct{ Value int64 }
			Hits  []struct{ Fields struct{ ID []string } }
		}
	}
	err := o.send(ctx, route, body, &document)
	*answer = workload.Answer{Names: document.Tags, Count: document.Hits.Total.Value}
	for _, hit := range document.Hits.Hits {
		answer.Names = append(answer.Names, hit.Fields.ID...)
	}
	return err
}

func (o *openSearch) disk(ctx context.Context) (int64, error) {
	var indexes [1]struct {
		Bytes int64 `json:"store.size,string"`
	}
	err := o.send(ctx, "GET /_cat/indices/items?format=json&bytes=b", "", &indexes)
	return indexes[0].Bytes, err
}
