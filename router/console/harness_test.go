package console_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/server"
)

const (
	adminKey = "the-first-admin-key"
	patience = 30 * time.Second
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve returns the console's URL, and an admin's client for the same server.
func serve(t *testing.T, r *router.Router, requireKeys bool) (string, *client.Client) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s := server.Serve(l, r, server.Options{RequireKeys: requireKeys, AdminKey: adminKey})
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })
	sdk, err := client.New([]string{l.Addr().String()}, client.WithKey(adminKey))
	check(t, err)
	t.Cleanup(func() { _ = sdk.Close() })
	return "http://" + l.Addr().String() + "/console", sdk
}

// attach returns once searches see the change.
func attach(t *testing.T, sdk *client.Client, id string, names ...string) {
	t.Helper()
	written, err := sdk.Attach(t.Context(), id, names)
	check(t, err)
	_, err = sdk.TagByName(t.Context(), names[0], client.After(written.Token))
	check(t, err)
}

// browser is a tab of headless Chromium. It has no mouse, so whatever a test does can be done by keyboard.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// findChromium skips the test if there is none.
func findChromium(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("starts a browser")
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no chromium on PATH")
	return ""
}

// openBrowser fails the test if the page ever throws, or breaks its Content-Security-Policy.
// Call it after serve, so that the browser's connections are gone when the server shuts down.
func openBrowser(t *testing.T, url string) *browser {
	t.Helper()
	ctx, stopChromium := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:],
		[]chromedp.ExecAllocatorOption{
			chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1200, 800),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it starts no other way
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		})...)
	t.Cleanup(stopChromium)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for m, err := range messages {
			// The browser also logs each request that the API refuses.
			if err == nil && m.Source != "network" && (m.IsException() || m.Type == chromedp.ConsoleError) {
				t.Errorf("the page logged: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-drained
	})
	b := &browser{t, ctx}
	b.do(chromedp.Navigate(url))
	return b
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, actions...))
}

// evaluate returns the value of a JavaScript expression, or of its promise, as a string.
func (b *browser) evaluate(format string, args ...any) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	expression := "Promise.resolve(" + fmt.Sprintf(format, args...) + ").then(String)"
	value, err := chromedp.Run(ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	check(b.t, err)
	return value
}

func (b *browser) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// await waits until the text of the elements that match a selector is as wanted. Each run of
// white space counts as one space, direction marks as nothing, and " | " parts the elements.
func (b *browser) await(selector, want string, matches func(got, want string) bool) {
	b.t.Helper()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		got := b.evaluate(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())
			.map((e) => e.innerText.replace(/[\u2068\u2069]/g, "").replace(/\s+/g, " ").trim()).join(" | ")`, selector)
		if matches(got, want) {
			return
		}
		if time.Since(start) > patience {
			b.t.Fatalf("%s shows %q, want %q. The page:\n%s", selector, got, want, b.evaluate("document.body.innerText"))
		}
	}
}

func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.await(selector, text, func(got, want string) bool { return got == want })
}

func (b *browser) seePart(selector, text string) {
	b.t.Helper()
	b.await(selector, text, strings.Contains)
}

// tabTo presses Tab until the control with a label has the focus.
func (b *browser) tabTo(label string) {
	b.t.Helper()
	b.see("[aria-busy]", "") // what is loading still shows the controls that it will replace
	for range 200 {
		if label == b.evaluate(`[document.activeElement].map((e) =>
			e.ariaLabel ?? (e.labels?.[0] ?? e).innerText.replace(/\s+/g, " ").trim())[0]`) {
			return
		}
		b.press(kb.Tab)
	}
	b.t.Fatalf("Tab never reaches %q. The page:\n%s", label, b.evaluate("document.body.innerText"))
}

func (b *browser) activate(label string) {
	b.t.Helper()
	b.tabTo(label)
	b.press(kb.Enter)
}

// enter replaces the text of the input with a label, and submits it.
func (b *browser) enter(label, text string) {
	b.t.Helper()
	b.tabTo(label)
	b.evaluate("document.activeElement.select()")
	b.press(text, kb.Enter)
}

// visit goes to a view by its link.
func (b *browser) visit(title string) {
	b.t.Helper()
	b.activate(title)
	b.see("h1", title)
}
