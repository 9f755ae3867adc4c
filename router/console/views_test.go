package console_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router/routertest"
)

func wantTags(t *testing.T, sdk *client.Client, id string, want ...string) {
	t.Helper()
	tags, err := sdk.Tags(t.Context(), id)
	check(t, err)
	if !slices.EqualFunc(tags, want, func(tag client.TagRef, name string) bool { return tag.Name == name }) {
		t.Fatalf("%s has %v, want %q", id, tags, want)
	}
}

func TestSearchAndPopular(t *testing.T) {
	url, sdk := serve(t, routertest.New(t), false)
	for i := range 22 {
		attach(t, sdk, fmt.Sprint("bug-", i), "bug")
	}
	attach(t, sdk, "bug-0", "dark mode")
	attach(t, sdk, "bug-1", "dark mode", "ui")
	attach(t, sdk, "idea", "ui", "dark mode")
	attach(t, sdk.With(client.WithNamespace("東京")), "elsewhere", "bug")
	b := openBrowser(t, url)
	b.see("#total", "23 items")

	b.press("bug -mod")
	b.see("[role=option]", "dark mode 3")
	b.press(kb.ArrowDown, kb.Enter)
	b.see("#total", "20 items")
	if got := b.evaluate("document.activeElement.value"); got != `bug -"dark mode" ` {
		t.Errorf("the completed query is %q", got)
	}

	b.enter("Query", "bug OR ui OR nope")
	b.see("#results .notice", "No tag is named “nope”.")
	b.see(".facet", "bug 22 | dark mode 3 | ui 2")
	b.activate("Next")
	b.see(".hits .id", "bug-2 | bug-1 | bug-0")
	b.activate("Not dark mode")
	b.see("#total", "20 items")
	b.evaluate("history.back()")
	b.see(".hits .id", "bug-2 | bug-1 | bug-0")
	b.activate("ui 2")
	b.see(".hits li", "idea ui dark mode | bug-1 bug dark mode ui")

	b.press("/")
	if got := b.evaluate("document.activeElement.id"); got != "query" {
		t.Errorf("after a slash the focus is on %q", got)
	}
	b.enter("Query", "(bug")
	b.seePart("[role=alert]", "position 1")

	b.visit("Popular")
	b.see(".chart li", "bug 22 | dark mode 3 | ui 2")
	b.tabTo("Namespace")
	b.press(kb.ArrowDown)
	b.see("[role=option]", "default 23 | 東京 1")
	b.press(kb.ArrowUp, kb.Enter)
	b.see(".chart li", "bug 1")
	b.activate("All time")
	b.see(".segments [aria-current]", "All time")
	b.see(".chart li", "bug 1")
	b.activate("bug 1")
	b.see(".hits .id", "elsewhere")
}

func TestTagRenameAndMerge(t *testing.T) {
	url, sdk := serve(t, routertest.New(t), false)
	attach(t, sdk, "a", "bug", "crash")
	attach(t, sdk, "b", "bug", "crash", "defect")
	b := openBrowser(t, url+"#item")
	b.see("h1", "Tag an item")

	const id = "wiki/a b?#%"
	b.press(id, kb.Enter)
	b.see("#item-tags", "No tags yet.")
	b.press("defect", kb.Enter, "typo", kb.Enter)
	b.see("#item-tags a", "defect | typo")
	b.activate("Remove typo")
	b.see("#item-tags a", "defect")
	b.seePart("#suggestions", "crash")
	b.activate("Add crash")
	b.see("#item-tags a", "defect | crash")
	wantTags(t, sdk, id, "defect", "crash")

	b.visit("Tags")
	b.press("de")
	b.see(".tag-list li", "defect 2")
	b.activate("defect 2")
	b.see("h2.title", "defect")
	b.enter("New name", "bug")
	b.seePart("[role=alert]", "bug")
	b.enter("New name", "defects")
	b.see(".tag-list li", "defects 2")

	b.enter("Merge into", "bug")
	b.see(".figures div", "Items with “defects” 2 | Items with “bug” 2 | With both 1 | After the merge 3")
	wantTags(t, sdk, id, "defects", "crash")
	b.activate("Merge")
	b.see(".notice", "Merged “defects” into “bug”, which now has 3 items.")
	wantTags(t, sdk, id, "bug", "crash")
}

func TestTextStaysText(t *testing.T) {
	const script, image = `<script>window.ran = true</script>`, `"><img src=x onerror="window.ran = true">`
	url, sdk := serve(t, routertest.New(t), false)
	attach(t, sdk, image, script)
	awkward := []string{image, "or", "NOT", "-x", "a*", "*", `back\slash`, `back\ slash\`, "(c)", "c++", "a&b=c#d", "wide\u3000space"}
	b := openBrowser(t, url)
	inert := func() {
		t.Helper()
		if b.evaluate(`window.ran ?? document.querySelector("main script, main img")`) != "null" {
			t.Fatalf("text became markup: %s", b.evaluate("document.body.innerHTML"))
		}
	}

	b.see(".hits .chip, .facet bdi", script+" | "+script)
	b.press("<scr")
	b.see("[role=option] bdi", script)
	inert()
	b.activate(image)
	b.see("h2.id, #item-tags a", image+" | "+script)
	b.enter("Snippet", script)
	b.activate("Save")
	b.see(".notice", "Saved the snippet.")
	inert()
	b.visit("Popular")
	b.see(".chart bdi", script)
	inert()
	b.visit("Tags")
	b.see(".tag-list bdi", script)
	b.activate(script + " 1")
	b.see("h2.title", script)
	inert()
	b.activate("1 item")
	b.see(".snippet", script)
	inert()

	// The link of each tag must be a query for that tag alone.
	for i, name := range awkward {
		attach(t, sdk, fmt.Sprint("item-", i), name)
	}
	for i, name := range awkward {
		b.evaluate(`import(new URL("parts.js", document.scripts[0].src)).then((parts) => location.hash = parts.searchLink(%q))`, name)
		b.see(".hits .id", fmt.Sprint("item-", i))
	}
}

func TestEveryViewFitsANarrowWindow(t *testing.T) {
	url, sdk := serve(t, routertest.New(t), false)
	long := fmt.Sprintf("%0255d", 0)
	attach(t, sdk, long, long)
	tag, err := sdk.TagByName(t.Context(), long)
	check(t, err)
	b := openBrowser(t, url)
	b.do(chromedp.EmulateViewport(320, 640))
	for _, view := range []struct{ address, selector, text string }{
		{"search", ".hits .chip", long}, {"item?id=" + long, "#item-tags a", long}, {"tags?id=" + tag.ID, "h2.title", long},
		{"popular", ".chart bdi", long}, {"cluster", ".state", "Healthy"},
	} {
		b.evaluate("location.hash = %q", view.address)
		b.see(view.selector, view.text)
		if excess := b.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth"); excess != "0" {
			t.Errorf("#%.10s is %s pixels too wide", view.address, excess)
		}
	}
}
