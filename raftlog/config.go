package raftlog

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"time"
)

var (
	// ErrNotLeader means that another replica must be asked, or this one later.
	ErrNotLeader = errors.New("this replica is not the leader")
	// ErrOutcomeUnknown means that the command may or may not be applied.
	ErrOutcomeUnknown = errors.New("the outcome of the command is unknown")
	// ErrOverloaded means that the queue of waiting commands is full.
	ErrOverloaded = errors.New("too many commands are waiting")
	// ErrClosed means that the replica was closed or has failed.
	ErrClosed = errors.New("the replica is closed")
	// ErrTooLarge means that a command is longer than MaxCommandBytes.
	ErrTooLarge = errors.New("the command is too large")
	// ErrBootstrapped means that Bootstrap found Raft state and changed nothing.
	ErrBootstrapped = errors.New("the group is already bootstrapped")
	// ErrNotCaughtUp means that a follower is too far behind to vote or lead.
	ErrNotCaughtUp = errors.New("the follower has not caught up")
)

// MaxCommandBytes is the size of the largest command that Propose accepts.
const MaxCommandBytes = 64 << 20

// DefaultDiskTimeout is the default of Config.DiskTimeout.
const DefaultDiskTimeout = 10 * time.Second

// StateMachine is the deterministic state that a group replicates. A method that
// cannot read the state may panic with a disk.Unreadable, which stops the replica.
type StateMachine interface {
	// Apply applies the commands packed in one log entry and returns one result
	// for each. Commands are never modified afterwards, so the machine may
	// alias them. Indexes rise, with gaps.
	Apply(index uint64, commands [][]byte) []any
	// Applied is the index of the last entry applied; just after opening, that
	// of the durable checkpoint. Entries at or below it are skipped.
	Applied() uint64
	// CheckpointDue is cheap and safe to call from any goroutine. It is asked
	// after each entry and a few times a second.
	CheckpointDue() bool
	// BeginCheckpoint is called between Applys and is quick. commit makes the
	// state as of that moment durable. It runs beside later Applys, is called
	// exactly once, and returns before the next BeginCheckpoint or Restore.
	BeginCheckpoint() (commit func() error)
	// Export streams the last committed checkpoint. It runs beside Apply,
	// checkpoints and other Exports, but never beside Restore.
	Export(w io.Writer) error
	// Restore durably replaces the whole state with an exported one. If a crash
	// interrupts it, the next Open runs it again.
	Restore(r io.Reader) error
}

// Config describes one replica. Every field below Fatal has a default.
type Config struct {
	Group uint32
	// ID is the Raft server id, and what the Network dials.
	ID      string
	Store   *Store
	Machine StateMachine
	// Network is nil for a replica that will never have peers.
	Network *Network
	// Logger is nil to log nothing.
	Logger *slog.Logger
	// Fatal is called at most once, on its own goroutine, when the disk hangs or
	// fails or a checkpoint fails. The replica has stopped; so must the node.
	Fatal func(error)

	// ElectionTimeout is the silence after which followers replace a leader and
	// a leader steps down. Keep it above ten round trips. Default 400 ms.
	ElectionTimeout time.Duration
	// PeerTimeout bounds one call to a peer, and a pause in a snapshot transfer.
	// Default 5 s.
	PeerTimeout time.Duration
	// DiskTimeout is how long a log write may hang before Fatal. A leader stands
	// down after a fifth of it. Default 10 s.
	DiskTimeout time.Duration
	// CheckpointLogBytes forces a checkpoint once this much log has been written
	// since the last, whatever the machine says. Default 256 MiB.
	CheckpointLogBytes int64
	// TrailingLogBytes is the log kept behind a checkpoint, to spare a follower
	// a snapshot after a short absence. A lone replica keeps none. Default 64 MiB.
	TrailingLogBytes int64
	// QueueCommands and QueueBytes bound the commands that wait for an entry.
	// Defaults 65,536 and 128 MiB.
	QueueCommands, QueueBytes int
}

func (c Config) withDefaults() (Config, error) {
	if c.ID == "" || len(c.ID) > maxIDBytes {
		return c, errors.New("a replica's id must be 1 to 255 bytes long")
	}
	if c.Store == nil || c.Machine == nil {
		return c, errors.New("a replica needs a store and a machine")
	}
	c.Logger = orDiscard(c.Logger).With("group", c.Group)
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, 400*time.Millisecond)
	c.PeerTimeout = cmp.Or(c.PeerTimeout, 5*time.Second)
	c.DiskTimeout = cmp.Or(c.DiskTimeout, DefaultDiskTimeout)
	c.CheckpointLogBytes = cmp.Or(c.CheckpointLogBytes, 256<<20)
	c.TrailingLogBytes = cmp.Or(c.TrailingLogBytes, 64<<20)
	c.QueueCommands = cmp.Or(c.QueueCommands, 1<<16)
	c.QueueBytes = cmp.Or(c.QueueBytes, 128<<20)
	return c, nil
}
