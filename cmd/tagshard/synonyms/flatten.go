package synonyms

import (
	"fmt"

	"github.com/tagshard/tagshard/internal/tagname"
)

// flatten points each synonym at the end of its chain, and drops repeats. Of
// lines that make a cycle or contradict each other, the last is refused.
func (f *File) flatten() {
	first := map[string]Pair{}
	end := func(name tagname.Name) tagname.Name {
		for pair, ok := first[name.Key]; ok; pair, ok = first[name.Key] {
			name = pair.Tag
		}
		return name
	}
	var repeats, kept []Pair
	for _, pair := range f.Pairs {
		switch _, repeated := first[pair.Synonym.Key]; {
		case repeated:
			repeats = append(repeats, pair)
		case end(pair.Tag).Key == pair.Synonym.Key:
			f.BadLines = append(f.BadLines, BadLine{pair.Line, cycleError(pair)})
		default:
			first[pair.Synonym.Key] = pair
			kept = append(kept, pair)
		}
	}
	for _, pair := range repeats {
		if earlier := first[pair.Synonym.Key]; end(pair.Tag).Key != end(earlier.Tag).Key {
			err := fmt.Errorf("line %d already makes %q a synonym of %q", earlier.Line, earlier.Synonym.Display, earlier.Tag.Display)
			f.BadLines = append(f.BadLines, BadLine{pair.Line, err})
		}
	}
	for i := range kept {
		kept[i].Tag = end(kept[i].Tag)
	}
	f.Pairs = kept
}

func cycleError(pair Pair) error {
	return fmt.Errorf("this would make a cycle: %q already stands for %q", pair.Tag.Display, pair.Synonym.Display)
}
