package httpapi

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

type batchInput struct {
	Items batchItems `json:"items" doc:"New items are created in this order."`
}

type batchItem struct {
	ContentID     string   `json:"content_id"`
	Service       *string  `json:"service,omitzero"`
	Scope         *string  `json:"scope,omitzero"`
	Snippet       *string  `json:"snippet,omitzero"`
	TagNames      []string `json:"tag_names,omitzero" doc:"Replaces the item's tags."`
	IfVersion     *uint64  `json:"if_version,omitzero"`
	SourceVersion *uint64  `json:"source_version,omitzero"`
}

type batchItems []batchItem

// UnmarshalJSONFrom stops at the limit rather than leave it to the router: a
// body full of "{}" would by then have become gigabytes of structs.
func (items *batchItems) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]batchItem)(items))
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	*items = batchItems{}
	for i := 0; decoder.PeekKind() != ']'; i++ {
		if i == limits.ItemsPerBatch {
			return problem.New(problem.LimitExceeded, "the batch has too many items; the limit is %d", limits.ItemsPerBatch)
		}
		*items = append(*items, batchItem{})
		if err := json.UnmarshalDecode(decoder, &(*items)[i]); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

type batchOutcome struct {
	Results []batchResult `json:"results" doc:"One for each item, in order."`
	Token   string        `json:"token" doc:"Makes a search include the whole batch."`
}

type batchResult struct {
	ContentID string      `json:"content_id"`
	Applied   bool        `json:"applied"`
	Error     itemProblem `json:"error,omitzero"`
}

type itemProblem struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (s *server) putItems(ctx context.Context, c *call, in *batchInput) (batchOutcome, error) {
	writes := convert(in.Items, func(item batchItem) *api.ItemWrite {
		return &api.ItemWrite{
			ContentId: item.ContentID, Create: true,
			Service: item.Service, Scope: item.Scope, Snippet: item.Snippet, Replace: optionalList(item.TagNames),
			IfVersion: item.IfVersion, SourceVersion: item.SourceVersion,
		}
	})
	outcome, err := s.router.WriteBatch(ctx, c.caller, &api.Batch{Items: writes})
	results := convert(outcome.GetResults(), func(entry *api.BatchResult_Entry) batchResult {
		return batchResult{
			ContentID: entry.GetContentId(), Applied: entry.GetApplied(),
			Error: itemProblem{Code: entry.GetError().GetCode(), Detail: entry.GetError().GetDetail()},
		}
	})
	return batchOutcome{Results: results, Token: outcome.GetToken()}, err
}

type getItemsInput struct {
	ContentIDs []string `json:"content_ids"`
}

type foundItems struct {
	Items []foundItem `json:"items" doc:"One for each id, in order."`
}

type foundItem struct {
	Item
	Exists bool `json:"exists"`
}

func (s *server) getItems(ctx context.Context, c *call, in *getItemsInput) (foundItems, error) {
	endTurn, err := s.pool.AwaitTurn(ctx, int64(len(in.ContentIDs)))
	if err != nil {
		return foundItems{}, err
	}
	defer endTurn()
	found, err := s.router.GetItems(ctx, c.caller, &api.GetItems{ContentIds: in.ContentIDs})
	return foundItems{Items: convert(found.GetItems(), func(m *api.Item) foundItem {
		return foundItem{Item: itemOf(m), Exists: m.GetExists()}
	})}, err
}
