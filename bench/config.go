package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/bench/workload"
)

// The ways to reach the server.
const (
	ViaSDK  = "sdk"
	ViaHTTP = "http"
)

const (
	maxCallers  = 10_000
	loadName    = "load"
	diskName    = "disk"
	crashName   = "crash"
	restartName = "restart"
)

// Config describes a run.
type Config struct {
	workload.Spec
	// Operations selects from OperationNames. They run in that list's order.
	Operations []string
	Via        string
	Pace
	// Reuse skips the load when the namespace already holds the workload.
	Reuse bool
}

// Validate refuses a configuration that cannot run.
func (c Config) Validate() error {
	if err := CheckNames("operation", c.Operations, OperationNames()); err != nil {
		return err
	}
	switch {
	case c.Via != ViaSDK && c.Via != ViaHTTP:
		return fmt.Errorf("cannot drive the server via %q: choose %s or %s", c.Via, ViaSDK, ViaHTTP)
	case c.Callers < 1 || c.Callers > maxCallers:
		return fmt.Errorf("%d callers: a run has from 1 to %d", c.Callers, maxCallers)
	case c.Rate < 0:
		return errors.New("the rate cannot be negative")
	case c.Duration <= 0:
		return errors.New("the duration must be positive")
	case c.Warmup < 0:
		return errors.New("the warm-up cannot be negative")
	}
	return c.Spec.Validate()
}

// CheckNames refuses a chosen name that is not known.
func CheckNames(noun string, chosen, known []string) error {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown %s %q: choose from %s", noun, name, strings.Join(known, ", "))
		}
	}
	return nil
}

// OperationNames lists what a run can measure. The load happens whether or not
// it is selected; selecting it alone measures nothing else.
func OperationNames() []string {
	names := []string{loadName, diskName}
	for _, m := range mixes() {
		names = append(names, m.name)
	}
	return append(names, crashName, restartName)
}

// NeedsTemporary reports whether an operation touches the server's files or processes.
func NeedsTemporary(operation string) bool {
	return operation == diskName || operation == crashName || operation == restartName
}

// mix is what one line of the report measures: kinds, each as likely as the next.
type mix struct {
	name  string
	kinds []workload.Kind
}

// mixes lists reads before writes, so that reads meet the data as it was loaded.
func mixes() []mix {
	reads := []workload.Kind{workload.ItemTags, workload.Page1, workload.And2Page}
	attaches := slices.Repeat([]workload.Kind{workload.Attach}, len(reads))
	return []mix{
		only(workload.Empty), only(workload.ItemTags), only(workload.Page1), only(workload.And2Page),
		only(workload.And2Count), only(workload.HotCount), only(workload.BoolCount),
		{"reads", reads},
		only(workload.Attach),
		{"mixed", slices.Concat(attaches, reads, reads)},
	}
}

func only(kind workload.Kind) mix { return mix{kind.String(), []workload.Kind{kind}} }

func (m mix) writes() bool { return slices.Contains(m.kinds, workload.Attach) }

func (m mix) drawKind(random *rand.Rand) workload.Kind { return m.kinds[random.IntN(len(m.kinds))] }
