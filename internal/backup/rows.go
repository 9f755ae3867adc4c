package backup

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	// DigestBytes is the length of an idempotency key's digest.
	DigestBytes  = 16
	keyHashBytes = 32
)

// CheckSlot refuses rows that no slot could have held. It shows each item to visit, if that is not nil.
func CheckSlot(page *wire.BackupSlot, visit func(namespace uint32, item *record.Record) error) error {
	if page == nil || page.Slot >= place.Slots {
		return errors.New("there is no such slot")
	}
	slot := place.Slot(page.Slot)
	for _, claim := range page.Claims {
		if !soundClaim(claim) || place.Key(claim.KeyDigest) != slot {
			return errors.New("an idempotency key is malformed")
		}
	}
	for _, receipt := range page.Receipts {
		if !soundClaim(receipt.Claim) || receipt.Result == nil {
			return errors.New("the receipt of an idempotency key is malformed")
		}
	}
	var item record.Record
	var terms []uint32
	for _, row := range page.Items {
		err := item.Decode(row.Record)
		terms = item.AppendTerms(terms[:0], row.Namespace)
		switch {
		case err != nil:
		case !given(row.Namespace) || row.Id == "" || len(row.Id) > limits.ItemIDBytes || place.Item(row.Namespace, row.Id) != slot:
			err = errors.New("it does not belong in its slot")
		case item.Ordinal == 0 || item.Version == 0:
			err = errors.New("it lacks an ordinal or a version")
		case len(item.Tags) > limits.TagsPerItem || len(item.Snippet) > limits.SnippetBytes || !item.Exists && len(item.Tags) > 0:
			err = errors.New("it holds more than it may")
		case !distinctTerms(terms):
			err = errors.New("it holds a term twice, or one that is never given")
		case visit != nil:
			err = visit(row.Namespace, &item)
		}
		if err != nil {
			return fmt.Errorf("item %.80q: %w", row.Id, err)
		}
	}
	return nil
}

func soundClaim(claim *wire.Claim) bool {
	return len(claim.GetKeyDigest()) == DigestBytes && claim.AtUnixNs >= 0
}

// given reports whether the catalog could have given a term the number.
func given(number uint32) bool { return number != 0 && number <= term.MaxNumber }

// distinctTerms sorts the numbers.
func distinctTerms(numbers []uint32) bool {
	slices.Sort(numbers)
	for i, number := range numbers {
		if !given(number) || i > 0 && number == numbers[i-1] {
			return false
		}
	}
	return true
}

// CheckCatalog refuses rows that no catalog could have held.
func CheckCatalog(page *wire.BackupCatalog) error {
	for _, t := range page.GetTerms() {
		_, known := wire.Term_Kind_name[int32(t.Kind)]
		if !known || (t.Kind == wire.Term_NAMESPACE) != (t.Namespace == 0) || t.Namespace >= t.Number || t.MergedInto != 0 ||
			!distinctTerms(append([]uint32{t.Number}, t.Merged...)) ||
			slices.ContainsFunc(t.Keys(), func(key string) bool { return key == "" || !utf8.ValidString(key) }) {
			return fmt.Errorf("term %d is malformed", t.Number)
		}
	}
	for _, receipt := range page.GetReceipts() {
		if new(wire.Reply).UnmarshalVT(receipt.Reply) != nil {
			return errors.New("the receipt of a change to a tag is malformed")
		}
	}
	return nil
}

// CheckEnd refuses keys, jobs and counters that no catalog could have held.
func CheckEnd(end *wire.BackupEnd) error {
	if end.GetIdSeed() == 0 || end.LastTerm > term.MaxNumber || end.DictionaryVersion > math.MaxInt64 || end.LastJob > math.MaxInt32 {
		return errors.New("a counter is out of range")
	}
	for _, key := range end.Keys {
		if _, known := wire.Key_Role_name[int32(key.Role)]; !known || len(key.Hash) != keyHashBytes {
			return fmt.Errorf("API key %.80q is malformed", key.Id)
		}
	}
	var last uint32
	for _, job := range end.Jobs {
		if !Holds(job) || job.Id <= last || job.Id > end.LastJob || job.Kind != wire.Job_EXPIRE_LINKS && !given(job.Namespace) {
			return fmt.Errorf("job %d is malformed", job.Id)
		}
		last = job.Id
	}
	return nil
}

// Holds reports whether a backup holds a job: one that is unfinished, and works on the data rather than the layout.
func Holds(job *wire.Job) bool {
	switch job.Kind {
	case wire.Job_SWEEP, wire.Job_ERASE_USER, wire.Job_DELETE_NAMESPACE, wire.Job_EXPIRE_LINKS:
		return job.State == wire.Job_RUNNING
	default:
		return false
	}
}
