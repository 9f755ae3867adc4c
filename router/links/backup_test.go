package links_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/router/links"
)

// interruptedFile calls afterFirstPage once a backup has written its header and one page.
type interruptedFile struct {
	bytes.Buffer
	parts          int
	afterFirstPage func()
}

func (f *interruptedFile) Write(part []byte) (int, error) {
	if f.parts++; f.parts == 2 {
		f.afterFirstPage()
	}
	return f.Buffer.Write(part)
}

func TestBackupHoldsASlotsLinksAtOneMoment(t *testing.T) {
	t.Parallel()
	const urlBytes = 4000
	ctx, source, target := patient(t), newSite(t, links.Options{}), newSite(t, links.Options{})
	var codes []string // of links that overflow the first page of slot 0, which has all their claims
	for i := 0; len(codes) < backup.PageBytes/urlBytes+20; i++ {
		url := fmt.Sprintf("https://example.org/%d/%s", i, strings.Repeat("x", urlBytes))
		if place.Key([]byte(links.CodeFor(url, "", 0))) == 0 {
			source.shorten("ann", url)
			codes = append(codes, source.shorten("bob", url).Code)
		}
	}
	withdraw := func(s site, user string) {
		for _, code := range codes {
			check(t, s.as(user).DeleteLink(ctx, code))
		}
	}
	file := &interruptedFile{afterFirstPage: func() { withdraw(source, "ann") }}
	must(source.router.Backup(ctx, file))(t)
	must(target.Restore(ctx, bytes.NewReader(file.Bytes())))(t)

	// Had a link been read after its claims, it would count only one of the two.
	withdraw(target, "ann")
	for _, code := range codes {
		target.want(302, "", "HEAD /s/"+code, "")
	}
	withdraw(target, "bob")
	equal(t, len(target.popular(0)), 0)
}
