package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router/routertest"
)

func TestKeyPrompt(t *testing.T) {
	url, admin := serve(t, routertest.New(t), true)
	acme := admin.With(client.WithNamespace("acme"))
	attach(t, acme, "secret-plan", "bug")
	keys := map[client.Role]string{}
	for _, role := range []client.Role{client.RoleRead, client.RoleWrite} {
		_, secret, err := admin.CreateKey(t.Context(), client.KeySpec{Role: role, Namespace: "acme"})
		check(t, err)
		keys[role] = secret
	}
	const prompt = "Enter an API key"
	b := openBrowser(t, url)

	b.see("dialog h2", prompt)
	b.press(kb.Escape)
	b.seePart("main [role=alert]", "This server needs an API key.")
	b.activate("Enter a key")
	b.see("dialog h2", prompt)
	b.press("wrong", kb.Enter)
	b.see("#key-problem", "The API key is unknown, or has been revoked.")
	b.press(keys[client.RoleRead], kb.Enter)
	b.see(".hits .id", "secret-plan")

	b.do(chromedp.Reload())
	b.see(".hits .id", "secret-plan")
	if kept := b.evaluate("location.href + document.cookie + JSON.stringify(localStorage)"); strings.Contains(kept, keys[client.RoleRead]) {
		t.Errorf("the key would outlive the tab: %s", kept)
	}

	// A change that the role does not allow is made once another key does.
	b.activate("secret-plan")
	b.see("#item-tags a", "bug")
	b.enter("Add a tag", "urgent")
	b.seePart("main [role=alert]", "has the role read; writing needs write")
	b.activate("Use another key")
	b.see("dialog h2", prompt)
	b.press(keys[client.RoleWrite], kb.Enter)
	b.see("#item-tags a", "bug | urgent")
	wantTags(t, acme, "secret-plan", "bug", "urgent")

	b.activate("Forget key")
	b.see("dialog h2", prompt)
	b.see("#item-tags", "")
}

func TestOnlyTheFilesArePublic(t *testing.T) {
	url, _ := serve(t, routertest.New(t), true)
	for _, c := range []struct {
		method, url   string
		status        int
		header, holds string
	}{
		{"GET", url, 200, "Content-Security-Policy", "default-src 'none'; script-src 'self';"},
		{"HEAD", url + "/", 200, "Content-Type", "text/html"},
		{"POST", url, 405, "Allow", "GET, HEAD"},
		{"GET", url + "/0123456789abcdef/app.js", 404, "Cache-Control", "no-store"},
		{"GET", url + "/../v1/search", 404, "Content-Type", "problem"},
		{"GET", strings.Replace(url, "/console", "/v1/search", 1), 403, "Content-Type", "problem"},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, c.url, nil)
		check(t, err)
		request.Header.Set("Sec-Fetch-Site", "cross-site") // as when a link on another site is followed
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		check(t, response.Body.Close())
		if got := response.Header.Get(c.header); response.StatusCode != c.status || !strings.Contains(got, c.holds) {
			t.Errorf("%s %s: %d with %s %q, want %d with %q", c.method, c.url, response.StatusCode, c.header, got, c.status, c.holds)
		}
	}
}
