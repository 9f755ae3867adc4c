package console

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"testing/fstest"
)

func TestAnyChangeMovesEveryAsset(t *testing.T) {
	addressOfApp := func(other, content string) string {
		published := publish([]byte("{assets}/app.js"), fstest.MapFS{
			"assets/app.js": {Data: []byte("app")}, "assets/" + other: {Data: []byte(content)},
		})
		address := string(published[Path].body)
		if got := string(published[address].body); got != "app" {
			t.Fatalf("the page names %s, which holds %q", address, got)
		}
		return address
	}
	first := addressOfApp("a.js", "one")
	if again := addressOfApp("a.js", "one"); again != first {
		t.Errorf("the same assets are at %s and at %s", first, again)
	}
	if addressOfApp("a.js", "two") == first || addressOfApp("b.js", "one") == first {
		t.Errorf("%s stays in caches, although a module that it may import has changed", first)
	}
}

func TestAssetsAreImmutableAndThePageRevalidates(t *testing.T) {
	get := func(path, etag string) *httptest.ResponseRecorder {
		handler, ok := Find(path)
		if !ok {
			t.Fatalf("%s is missing", path)
		}
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
		r.Header.Set("If-None-Match", etag)
		handler.ServeHTTP(w, r)
		return w
	}
	index := get("/console", "")
	if got := index.Header().Get("Cache-Control"); got != "no-cache" {
		t.Errorf("the page has Cache-Control %q", got)
	}
	if same, older := get("/console", index.Header().Get("ETag")), get("/console", `"older"`); same.Code != 304 || older.Code != 200 {
		t.Errorf("revalidating gives %d for this version and %d for another", same.Code, older.Code)
	}
	references := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(index.Body.String(), -1)
	if len(references) == 0 {
		t.Fatal("the page loads nothing")
	}
	for _, reference := range references {
		if got := get(reference[1], "").Header().Get("Cache-Control"); got != "public, max-age=31536000, immutable" {
			t.Errorf("%s has Cache-Control %q", reference[1], got)
		}
	}
	for path, f := range files() {
		if f.contentType == "" {
			t.Errorf("%s has no content type", path)
		}
	}
}
