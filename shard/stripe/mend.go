package stripe

import (
	"math"
	"slices"

	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/survey"
)

// Mend drops a stripe's cards that are unreadable, misplaced or named as strays, and
// builds its postings again from the rest. It tells no home: those are rebuilt apart.
func (s *Stripes) Mend(mend *wire.Mend) {
	if mend.Stripe > math.MaxUint32>>s.stripeBits {
		return
	}
	strays := map[uint32]uint64{}
	for _, stray := range mend.Strays {
		strays[stray.GetOrdinal()] = stray.GetChecksum()
	}
	var rebuilt [buckets][]pair
	var item record.Card
	var terms []uint32
	for number := range uint32(1) << (s.stripeBits - s.pageBits) {
		key := pageKey{mend.Namespace, mend.Stripe<<(s.stripeBits-s.pageBits) + number}
		cards := s.pages.Glance(key).cards()
		for i, card := range cards {
			ordinal := key.page<<s.pageBits + uint32(i)
			checksum, named := strays[ordinal]
			if len(card) == 0 || item.Decode(card) != nil || item.Ordinal != ordinal || named && checksum == survey.Summarize(0, card).Checksum {
				cards[i] = nil
				continue
			}
			terms = item.AppendTerms(terms[:0], mend.Namespace)
			for _, term := range terms {
				rebuilt[term%buckets] = append(rebuilt[term%buckets], pairOf(term, ordinal))
			}
		}
		s.pages.Replace(key, packPage(&cards, 0))
	}
	for bucket := range uint32(buckets) {
		slices.Sort(rebuilt[bucket])
		s.postings.Replace(postingsKey{mend.Namespace, mend.Stripe, bucket}, appendPairs(nil, slices.Compact(rebuilt[bucket])))
	}
}
