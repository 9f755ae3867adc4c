package bench

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/jsonl"
)

// pairStrides size the pairs of tags that stand for "bug AND backend". Each tag of a pair is on
// one item in so many, from the oldest to the newest, and the two share half of their items.
var pairStrides = [...]int{1000, 100, 10, 2}

// pairCallers keep a measurement short, so that the router's own polls add little to its bytes.
const pairCallers = 16

func pairNames(stride int) []string {
	return []string{"bug-" + strconv.Itoa(stride), "backend-" + strconv.Itoa(stride)}
}

func pairHas(stride, item int) [2]bool {
	return [...]bool{item%stride == 0, item%stride == item/stride%2}
}

// writeItems writes the workload in the import format, with the pairs added.
func (r *viralRun) writeItems(out io.Writer) error {
	writer := jsonl.NewWriter(out)
	var row jsonl.Row
	for item := range r.Items {
		row.ContentID, row.Tags = r.workload.ItemID(int32(item)), row.Tags[:0]
		for _, tag := range r.workload.TagsOf(int32(item)) {
			row.Tags = append(row.Tags, jsonl.Tagging{Name: r.workload.TagName(tag)})
		}
		for _, stride := range pairStrides {
			for i, has := range pairHas(stride, item) {
				if has {
					row.Tags = append(row.Tags, jsonl.Tagging{Name: pairNames(stride)[i]})
				}
			}
		}
		if err := writer.Write(row); err != nil {
			return err
		}
	}
	return writer.Flush()
}

func (r *viralRun) measurePairs(ctx context.Context) (measured []SearchBytes, err error) {
	for _, stride := range pairStrides {
		matches, newest := (r.Items-1)/(2*stride)+1, (r.Items-1)/(2*stride)*(2*stride)
		query := client.Query{All: pairNames(stride), Limit: workload.PageSize}
		page := func(ctx context.Context) error {
			page, err := r.control.Search(ctx, query)
			if err == nil && (len(page.Items) != min(matches, query.Limit) || page.Items[0].ID != r.workload.ItemID(int32(newest))) {
				return fmt.Errorf("%w: the first page of %q is %v", workload.ErrWrongAnswer, query.All, page.Items)
			}
			return err
		}
		count := func(ctx context.Context) error {
			count, err := r.control.Count(ctx, query)
			if err == nil && count != int64(matches) {
				return fmt.Errorf("%w: counted %d of %q, but %d match", workload.ErrWrongAnswer, count, query.All, matches)
			}
			return err
		}
		// The index may trail the load, and the router has yet to look the names up.
		if err := pollWhile(workload.ErrWrongAnswer, func() error { return count(ctx) }); err != nil {
			return nil, err
		}
		row := SearchBytes{TagItems: (r.Items-1)/stride + 1}
		if row.Page, err = r.bytesPerSearch(ctx, page); err != nil {
			return nil, err
		}
		if row.Count, err = r.bytesPerSearch(ctx, count); err != nil {
			return nil, err
		}
		measured = append(measured, row)
	}
	return measured, nil
}

func (r *viralRun) bytesPerSearch(ctx context.Context, search func(context.Context) error) (int64, error) {
	router := r.cluster.Routers[0]
	before, err := router.PeerBytes(ctx)
	if err != nil {
		return 0, err
	}
	if err := share(ctx, pairCallers, r.Searches, 0, func(ctx context.Context, _ int, _ *rand.Rand) error { return search(ctx) }); err != nil {
		return 0, err
	}
	after, err := router.PeerBytes(ctx)
	if err == nil && after <= before {
		err = fmt.Errorf("%s lost a connection to a node, and with it the count of its bytes", router.Name)
	}
	return (after - before) / int64(r.Searches), err
}
