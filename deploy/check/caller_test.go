package check_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// caller sends HTTPS requests, each on a new connection, trusting only the authority that make-secrets made.
type caller struct {
	client *http.Client
	key    string
}

func newCaller(t *testing.T) caller {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, prepared(t, "secrets/ca.pem"))))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "localhost"}, DisableKeepAlives: true}
	return caller{&http.Client{Transport: transport, Timeout: patience}, secret(t, "admin-key")}
}

func secret(t *testing.T, name string) string {
	return strings.TrimSpace(read(t, prepared(t, "secrets/"+name)))
}

func (c caller) as(key string) caller { return caller{c.client, key} }

// send returns the answer's body, or an error unless it has the status and mentions the text.
func (c caller) send(method, url, body string, status int, mention string) (string, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	answer, err := c.client.Do(request)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(answer.Body)
	if answer.StatusCode != status || !strings.Contains(string(text), mention) {
		err = fmt.Errorf("%s %s: got %d %.500s, want %d and %s", method, url, answer.StatusCode, text, status, mention)
	}
	return string(text), errors.Join(err, answer.Body.Close())
}

func (c caller) get(url string, status int, mention string) error {
	_, err := c.send("GET", url, "", status, mention)
	return err
}

func (c caller) post(url, body string, status int) error {
	_, err := c.send("POST", url, body, status, "")
	return err
}

// foundAndUse initializes three nodes that have been started, and checks that they serve only those with a key.
func (c caller) foundAndUse(t *testing.T, base string) {
	t.Helper()
	eventually(t, func() error {
		status, err := c.send("GET", base+"/admin/v1/cluster", "", 200, "")
		if err == nil && strings.Count(status, `"state":"up"`) != 3 {
			err = fmt.Errorf("not all nodes are up: %s", status)
		}
		return err
	})
	must(t, c.post(base+"/admin/v1/init", "{}", 200))
	must(t, c.post(base+"/v1/content/PROJ-1/tags", `{"tag_name": "bug"}`, 201))
	must(t, c.get(base+"/v1/search?q=bug&consistency=strong", 200, "PROJ-1"))
	must(t, c.as("").get(base+"/v1/search?q=bug", 401, "request_id"))
	must(t, c.as("").get(base+"/metrics", 401, ""))
	must(t, c.as(secret(t, "metrics-key")).get(base+"/metrics", 200, "tagshard_cluster_initialized 1"))
}
