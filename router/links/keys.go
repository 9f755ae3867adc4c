package links

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math/big"
	"strings"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
)

// The first byte of a key says what it is. Keys and their slots are part of the stored format.
const (
	// In the slot of a code.
	linkKind          = 'l' // code: LinkRow
	claimKind         = 'c' // namespace, user, code: ClaimRow
	claimantKind      = 'h' // code, namespace, user
	byClicksKind      = 'p' // namespace, clicks from the most down, code
	byExpiryKind      = 'x' // expiry, code
	deletionsKind     = 'd' // DeletionsRow
	deletionCountKind = 'D' // a counter, which is cheaper to poll

	// In the slot of a user, which is also that of their email.
	accountKind   = 'a' // namespace, user: AccountRow
	linksMadeKind = 'n' // namespace, user: a counter
	emailKind     = 'e' // namespace, email: UserRow

	// In the slot of a token's hash.
	tokenKind = 't' // hash: UserRow
)

// present is the value of an entry whose key says everything.
var present = []byte{1}

var allSlots = func() (all place.Set) {
	for slot := range place.Slots {
		all.Add(place.Slot(slot))
	}
	return all
}()

const codeLength = 8

// codeFor returns the code that a URL gets after some collisions, each of which appends the user's id once more.
func codeFor(url, user string, collisions int) string {
	digest := sha256.Sum256([]byte(url + strings.Repeat(user, collisions)))
	return new(big.Int).SetBytes(digest[:]).Text(62)[:codeLength]
}

func isCode(text string) bool {
	return len(text) == codeLength && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// contentID returns the id of a link's item.
func contentID(code string) string { return "link:" + code }

func slotOf(text string) place.Slot { return place.Key([]byte(text)) }

// key puts a length before each part, so that the key of some parts is a prefix of just those that go on from them.
func key(kind byte, parts ...string) []byte {
	key := []byte{kind}
	for _, part := range parts {
		key = codec.AppendBytes(key, []byte(part))
	}
	return key
}

// keyParts reverses key.
func keyParts(key []byte) (parts []string) {
	for in := codec.NewReader(key[1:]); in.More() && in.Err() == nil; {
		parts = append(parts, string(in.Bytes()))
	}
	return parts
}

// after returns the first key that follows all those with a prefix.
func after(prefix []byte) []byte {
	end := bytes.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

func byClicksKey(namespace string, clicks uint64, code string) []byte {
	return append(binary.BigEndian.AppendUint64(key(byClicksKind, namespace), ^clicks), code...)
}

func byExpiryKey(expiresAtUnixMs int64, code string) []byte {
	return append(binary.BigEndian.AppendUint64(key(byExpiryKind), uint64(expiresAtUnixMs)), code...)
}

// indexKeys returns the entries by which a link is found, other than its own.
func indexKeys(code string, link *LinkRow) (keys [][]byte) {
	if link.Url == "" {
		return nil
	}
	for _, holder := range link.Holders {
		keys = append(keys, byClicksKey(holder.Namespace, link.Clicks, code))
	}
	return append(keys, byExpiryKey(link.ExpiresAtUnixMs, code))
}

// indexedCode returns the code that one of those keys ends in.
func indexedCode(key []byte) string { return string(key[len(key)-codeLength:]) }

func (u *UserRow) slot() place.Slot { return slotOf(u.User) }

func (u *UserRow) key(kind byte) []byte { return key(kind, u.Namespace, u.User) }

func (u *UserRow) claimKey(code string) []byte { return key(claimKind, u.Namespace, u.User, code) }

func (u *UserRow) claimantKey(code string) []byte {
	return key(claimantKind, code, u.Namespace, u.User)
}

func (u *UserRow) is(other *UserRow) bool {
	return u.Namespace == other.Namespace && u.User == other.User
}
