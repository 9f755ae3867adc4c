package item

import (
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/survey"
)

// Survey fills a page with summaries of records.
func Survey(page *survey.Page) {
	for key, stored := range page.Rows(rows.Item) {
		page.AddSummary(key, summarize(rows.KeyNumber(key, 0), rows.KeyText(key, 1), stored))
	}
}

// Find summarizes the record with the namespace and id of wanted.
func (s *Items) Find(wanted *wire.Summary) *wire.Summary {
	k := keyOf(wanted.Namespace, wanted.Id)
	return summarize(wanted.Namespace, wanted.Id, s.records.Glance(slotOf(k), k))
}

func summarize(namespace uint32, id string, stored []byte) *wire.Summary {
	if len(stored) == 0 {
		return survey.Summarize(namespace, nil)
	}
	return survey.Summarize(namespace, record.AppendCard(make([]byte, 0, 2+len(id)+len(stored)), id, stored))
}
