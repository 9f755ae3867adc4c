package complete

import "slices"

// fanout is as many weights as fill a cache line.
const fanout = 16

// peaks finds the heaviest of any range of weights. Its first level is the
// weights, and each other has the maximum of every full block of the one below.
type peaks [][]uint32

func newPeaks(weights []uint32) peaks {
	p := peaks{weights}
	for below := weights; len(below) >= fanout; below = p[len(p)-1] {
		level := make([]uint32, len(below)/fanout)
		for i := range level {
			level[i] = slices.Max(below[i*fanout:][:fanout])
		}
		p = append(p, level)
	}
	return p
}

func (p peaks) weight(at int) uint32 { return p[0][at] }

func (p peaks) set(at int, weight uint32) {
	for ; p[0][at] != weight; p = p[1:] {
		p[0][at] = weight
		if at /= fanout; len(p) == 1 || at == len(p[1]) {
			return
		}
		weight = slices.Max(p[0][at*fanout:][:fanout])
	}
}

// heaviest returns the first position with the greatest weight from start up to end.
func (p peaks) heaviest(start, end int) int {
	weights, best := p[0], start
	scan := func(from, to int) {
		for at := from; at < to; at++ {
			if weights[at] > weights[best] {
				best = at
			}
		}
	}
	firstBlock, endBlock := (start+fanout-1)/fanout, end/fanout
	if firstBlock >= endBlock {
		scan(start, end)
		return best
	}
	block := p[1:].heaviest(firstBlock, endBlock)
	scan(start, firstBlock*fanout)
	scan(block*fanout, (block+1)*fanout)
	scan(endBlock*fanout, end)
	return best
}
