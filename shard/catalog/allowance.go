package catalog

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

const tagCostMs = 1000 / limits.NewTagsPerSecond

func (c *Catalog) allowanceKey(namespace uint32, user string) []byte {
	digest := sha256.Sum256([]byte(user))
	return append(c.key(allowanceRow, namespace), digest[:16]...)
}

// spendAllowance takes new tags from a user's bucket, unless it holds less than one.
// The row is the time at which the bucket will be full again.
func (c *Catalog) spendAllowance(batch rows.Batch, namespace uint32, create *wire.CreateTerms, tags int) error {
	user, nowMs := create.LimitedUser, create.NowUnixMs
	if tags == 0 {
		return nil
	}
	key := c.allowanceKey(namespace, user)
	fullAtMs, _ := binary.Varint(batch.Get(key))
	if waitMs := fullAtMs - nowMs - (limits.NewTagsPerSecond-1)*tagCostMs; waitMs > 0 && !create.Overdraw {
		refusal := problem.New(problem.RateLimited, "user %q has created too many tags; the limit is %d a second. Nothing was written",
			user, limits.NewTagsPerSecond)
		refusal.RetryAfter = time.Duration(waitMs) * time.Millisecond
		return refusal
	}
	batch.Set(key, binary.AppendVarint(nil, max(fullAtMs, nowMs)+int64(tags)*tagCostMs))
	return nil
}
