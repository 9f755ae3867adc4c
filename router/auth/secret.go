package auth

import (
	"errors"
	"fmt"
	"strings"
)

// minAdminKeyChars matters because keys are stored under a fast hash, which protects only what cannot be guessed.
const minAdminKeyChars = 16

// CheckAdminKey refuses a first admin key that is weak, or that a header could not carry.
func CheckAdminKey(key string) error {
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the admin key may hold only printable ASCII characters, and no space or line break")
	}
	if len(key) < minAdminKeyChars {
		return fmt.Errorf("the admin key has %d characters; it needs at least %d", len(key), minAdminKeyChars)
	}
	return nil
}
