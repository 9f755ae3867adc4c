package links

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"net/mail"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
)

const (
	maxEmailBytes = 254
	maxTokenBytes = 1024
)

var errTokenInUse = problem.New(problem.AccountExists, "another account has this auth_token; choose a random one")

func namespaceOf(caller router.Caller) string {
	return cmp.Or(caller.Namespace, router.DefaultNamespace)
}

// userIn names a user of the caller's namespace.
func userIn(caller router.Caller, user string) (*UserRow, error) {
	switch {
	case user == "":
		return nil, problem.New(problem.InvalidRequest, "the request names no user")
	case len(user) > limits.LabelBytes:
		return nil, problem.New(problem.LimitExceeded, "the user has %d bytes; the limit is %d", len(user), limits.LabelBytes)
	case !utf8.ValidString(user):
		return nil, problem.New(problem.InvalidRequest, "the user is not valid UTF-8")
	}
	return &UserRow{Namespace: namespaceOf(caller), User: user}, nil
}

func noAccount(user *UserRow) error {
	return problem.New(problem.NotFound, "no account has the id %s", excerpt.Quote(user.User))
}

func checkAccount(create *api.CreateAccount) error {
	if len(create.Email) > maxEmailBytes || len(create.AuthToken) > maxTokenBytes {
		return problem.New(problem.LimitExceeded, "an email may have %d bytes, and an auth_token %d", maxEmailBytes, maxTokenBytes)
	}
	if parsed, err := mail.ParseAddress(create.Email); err != nil || parsed.Address != create.Email {
		return problem.New(problem.InvalidRequest, "the email %s is not a plain address, such as ada@example.org", excerpt.Quote(create.Email))
	}
	if create.AuthToken == "" {
		return problem.New(problem.InvalidRequest, "the auth_token is empty")
	}
	return nil
}

// CreateAccount makes an account in the caller's namespace. A token that is unfit
// to be a key is accepted only by a server that asks for none, and never works as one.
func (s *Service) CreateAccount(ctx context.Context, caller router.Caller, create *api.CreateAccount) (*api.Account, error) {
	if err := checkAccount(create); err != nil {
		return nil, err
	}
	unfit := auth.CheckChosenKey(create.AuthToken)
	if unfit != nil && s.options.TokensAreKeys {
		return nil, problem.New(problem.InvalidRequest, "the auth_token works as a key: %v", unfit)
	}
	hash := sha256.Sum256([]byte(create.AuthToken))
	account := &AccountRow{Email: create.Email, TokenHash: hash[:]}
	user := &UserRow{Namespace: namespaceOf(caller)}
	err := s.write(ctx, caller, create, func(ctx context.Context, step steps) error {
		email := strings.ToLower(create.Email)
		account.NamespaceId = step(0).caller.NamespaceID
		user.NamespaceId = account.NamespaceId
		id, err := s.update(ctx, slotOf(email), step(0), [][]byte{key(emailKind, user.Namespace, email)}, func(t *transaction) error {
			return s.register(ctx, t, user.Namespace, account, unfit == nil)
		})
		if user.User = string(id); err != nil || unfit != nil {
			return err
		}
		return s.bindToken(ctx, step(1), user, hash[:])
	})
	if err != nil {
		return nil, err
	}
	return &api.Account{UserId: user.User, Email: create.Email}, nil
}

// register stores an account with its email, and answers with its id.
func (s store) register(ctx context.Context, t *transaction, namespace string, account *AccountRow, bindsToken bool) error {
	email := strings.ToLower(account.Email)
	emailKey := key(emailKind, namespace, email)
	var emailOwner, tokenOwner UserRow
	err := t.get(emailKey, &emailOwner)
	if err == nil && bindsToken {
		err = s.get(ctx, place.Key(account.TokenHash), tokenKey(account.TokenHash), &tokenOwner)
	}
	switch {
	case err != nil:
		return err
	case emailOwner.User != "":
		var existing AccountRow
		if err := s.get(ctx, emailOwner.slot(), emailOwner.key(accountKind), &existing); err != nil {
			return err
		}
		if cutShort := bindsToken && tokenOwner.User == "" && bytes.Equal(existing.TokenHash, account.TokenHash); !cutShort {
			return problem.New(problem.AccountExists, "an account has the email %s already", excerpt.Quote(account.Email))
		}
		t.answer([]byte(emailOwner.User))
		return nil
	case tokenOwner.User != "":
		return errTokenInUse
	}
	// An id in the email's slot lets one transaction store both.
	user := &UserRow{Namespace: namespace, User: uuid.NewString()}
	for user.slot() != slotOf(email) {
		user.User = uuid.NewString()
	}
	t.set(emailKey, encode(user))
	t.set(user.key(accountKind), encode(account))
	t.answer([]byte(user.User))
	return nil
}

func tokenKey(hash []byte) []byte { return key(tokenKind, string(hash)) }

// bindToken makes a token lead to its new account. If another took it meanwhile, the account is undone.
func (s store) bindToken(ctx context.Context, at step, user *UserRow, hash []byte) error {
	_, err := s.update(ctx, place.Key(hash), at, [][]byte{tokenKey(hash)}, func(t *transaction) error {
		var owner UserRow
		if err := t.get(tokenKey(hash), &owner); err != nil {
			return err
		}
		if owner.User != "" && !owner.is(user) {
			return errTokenInUse
		}
		t.set(tokenKey(hash), encode(user))
		return nil
	})
	if problem.Is(err, problem.AccountExists) {
		if err = s.removeAccount(ctx, user, everything); err == nil {
			return errTokenInUse
		}
	}
	return partlyDone(err)
}

// FindToken returns the account whose token has a hash. The user is empty if there is none, or its namespace was deleted.
func (s *Service) FindToken(ctx context.Context, hash []byte) (namespace, user string, err error) {
	var owner UserRow
	if err = s.get(ctx, place.Key(hash), tokenKey(hash), &owner); err != nil || owner.User == "" {
		return "", "", err
	}
	caller, err := s.router.Pin(ctx, router.Caller{Namespace: owner.Namespace})
	if err != nil || outlived(&owner, caller.NamespaceID) {
		return "", "", err
	}
	return owner.Namespace, owner.User, nil
}

// GetAccount describes a user who has an account, has made links without one, or is blocked.
func (s *Service) GetAccount(ctx context.Context, caller router.Caller, get *api.GetAccount) (*api.Account, error) {
	user, err := userIn(caller, get.UserId)
	if err != nil {
		return nil, err
	}
	found, err := s.entries.Read(ctx, user.slot(), nil, user.key(accountKind), user.key(linksMadeKind))
	if err != nil {
		return nil, err
	}
	if len(found.Values[0])+len(found.Values[1]) == 0 {
		return nil, noAccount(user)
	}
	var account AccountRow
	err = decode(found.Values[0], &account)
	return &api.Account{UserId: user.User, Email: account.Email, Blocked: account.Blocked, LinksMade: wire.Counter(found.Values[1])}, err
}

// BlockAccount sets or clears the blocked flag of a user that GetAccount knows.
func (s *Service) BlockAccount(ctx context.Context, caller router.Caller, block *api.BlockAccount) (*api.Account, error) {
	account, err := s.GetAccount(ctx, caller, &api.GetAccount{UserId: block.UserId})
	if err != nil {
		return nil, err
	}
	account.Blocked = block.Blocked
	user := &UserRow{Namespace: namespaceOf(caller), User: block.UserId}
	if caller, err = s.existing(ctx, caller, noAccount(user)); err != nil {
		return nil, err
	}
	return account, s.write(ctx, caller, block, func(ctx context.Context, step steps) error {
		return s.setBlocked(ctx, step(0), user, block.Blocked)
	})
}

func (s store) setBlocked(ctx context.Context, at step, user *UserRow, blocked bool) error {
	_, err := s.update(ctx, user.slot(), at, [][]byte{user.key(accountKind)}, func(t *transaction) error {
		account := AccountRow{NamespaceId: at.caller.NamespaceID}
		err := t.get(user.key(accountKind), &account)
		account.Blocked = blocked
		t.set(user.key(accountKind), encode(&account))
		return err
	})
	return err
}
