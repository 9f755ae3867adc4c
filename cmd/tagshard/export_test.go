package main

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

const awkwardItems = `{"content_id":" =a ","service":"@s","scope":"-1","snippet":"one\r\n\"two\"; ","tags":["=1+1",{"name":"Portland, Oregon","user":"+u","at":"2024-05-01T09:30:00.25Z"},"<b>","[\"x\"]","'=y"]}
{"content_id":"bare","tags":[]}
{"content_id":"1E+5","service":"wiki","tags":[{"name":"bug","user":"u"},"Portland, Oregon"]}
{"content_id":"last","tags":[{"name":"bug","at":"2020-01-01T00:00:00Z"}]}
`

func TestExportThenImportIsTheIdentity(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	imports(t, awkwardItems)
	for _, format := range []string{"jsonl", "csv"} {
		imports(t, succeeds(t, "export", "--format", format), "--namespace", format)
		prints(t, awkwardItems, "export", "--namespace", format)
		imports(t, succeeds(t, "export", "--format", format, "--namespace", "empty"))
	}
}

func TestExportByQuery(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	imports(t, awkwardItems)
	lines := strings.SplitAfter(awkwardItems, "\n")
	prints(t, lines[2]+lines[3], "export", "bug")
	prints(t, lines[0]+lines[1], "export", "NOT bug")
	prints(t, lines[0]+lines[2]+lines[3], "export", `bug OR "<b>"`)
	prints(t, lines[2], "export", "bug", "--service", "wiki")
	prints(t, "", "export", "--scopes", "")
	fails(t, "> FILE", "export", "backup.csv")

	for parameters, want := range map[string]string{
		"format=csv&q=bug&none=Portland,+Oregon": "text/csv; charset=utf-8 \ufeffcontent_id,service,scope,snippet,tag,user,at\r\nlast,,,,bug,,2020-01-01T00:00:00Z\r\n",
		"scopes=-1":                              "application/x-ndjson " + lines[0],
		"format=xml":                             "application/problem+json",
		"format=csv&q=(":                         "application/problem+json",
	} {
		response, err := http.Get("http://" + os.Getenv("TAGSHARD_ADDR") + "/v1/export?" + parameters)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		got := response.Header.Get("Content-Type")
		if response.StatusCode != http.StatusBadRequest {
			got += " " + string(body)
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q, error %v", parameters, got, err)
		}
	}
}
