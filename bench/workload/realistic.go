package workload

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tagshard/tagshard/internal/jsonl"
)

const (
	realisticUsers = 1000
	// titleFillerWords makes a snippet about 55 bytes long, like the title of a ticket.
	titleFillerWords = 5
)

// Users returns the names of those who attach tags. A bare workload has one, who is nameless.
func (s Spec) Users() []string {
	if !s.Realistic {
		return []string{""}
	}
	users := make([]string, realisticUsers)
	for i := range users {
		users[i] = "user-" + strconv.Itoa(i)
	}
	return users
}

// decorator gives rows a scope and a snippet, and tags them at an even pace until now.
type decorator struct {
	workload    *Workload
	random      *rand.Rand
	now         time.Time
	fillerWords int
	scope, text string
}

func (w *Workload) newDecorator(now time.Time, fillerWords int) *decorator {
	return &decorator{workload: w, random: rand.New(rand.NewPCG(w.spec.Seed, 0)), now: now, fillerWords: fillerWords}
}

// decorate points row at strings that the next call changes.
func (d *decorator) decorate(row *jsonl.Row, item int32) {
	w := d.workload
	d.scope, d.text = ScopeName(scopeOf(item)), snippet(w.itemTags.at(item), d.fillerWords, d.random)
	row.Scope, row.Snippet = &d.scope, &d.text
	at := d.now.Add(history/time.Duration(w.spec.Items)*time.Duration(item) - history)
	for i := range row.Tags {
		row.Tags[i].At = at
	}
}
