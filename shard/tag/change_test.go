package tag

import (
	"maps"
	"testing"
)

func TestBothPayloadsOfChangesAreRead(t *testing.T) {
	for _, c := range []struct {
		payload   []byte
		namespace uint32
		want      map[uint32]bool
	}{
		{[]byte{9, 5<<1 | 1}, 0, map[uint32]bool{5: true}},
		{[]byte{9, 0x80, 2}, 0, map[uint32]bool{128: false}},
		{AppendChanges(nil, 3, []Change{{9, 0, false}}), 3, map[uint32]bool{0: false}},
		{AppendChanges(nil, 3, []Change{{9, 5, true}, {9, 700, false}}), 3, map[uint32]bool{5: true, 700: false}},
	} {
		got := decodeChanges(c.payload)
		if steps := maps.Collect(got.all()); got.term != 9 || got.namespace != c.namespace || !maps.Equal(steps, c.want) {
			t.Errorf("%v is read as term %d of namespace %d: %v", c.payload, got.term, got.namespace, steps)
		}
	}
}
