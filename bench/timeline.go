package bench

import "time"

// timelineSlices is how many equal parts a span is cut into.
const timelineSlices = 50

// timeline describes the answers that arrived in each part of a span.
type timeline [timelineSlices]timeSlice

type timeSlice struct {
	count          int64
	total, slowest time.Duration
}

// record gives an answer that arrived after the span's end to the last part.
func (t *timeline) record(ended, span, latency time.Duration) {
	t[min(ended*timelineSlices/span, timelineSlices-1)].add(timeSlice{1, latency, latency})
}

func (t *timeline) merge(other *timeline) {
	for i := range t {
		t[i].add(other[i])
	}
}

func (s *timeSlice) add(other timeSlice) {
	s.count += other.count
	s.total += other.total
	s.slowest = max(s.slowest, other.slowest)
}
