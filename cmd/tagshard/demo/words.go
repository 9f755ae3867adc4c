package demo

import "strings"

// The services.
const (
	issues = "issues"
	wiki   = "wiki"
	code   = "code"
)

// phrase is part of a snippet, and the tags that it earns.
type phrase struct {
	text string
	tags []string
}

// phrases reads entries of the form "text: tag, tag".
func phrases(entries ...string) []phrase {
	list := make([]phrase, len(entries))
	for i, entry := range entries {
		text, tags, tagged := strings.Cut(entry, ": ")
		if list[i].text = text; tagged {
			list[i].tags = strings.Split(tags, ", ")
		}
	}
	return list
}

// In each list below, the earlier entries are drawn more often.

var areas = []struct {
	tag, scope string
	subjects   []phrase
}{
	{"login", "web", phrases("the password reset email: email, passwords", "the two-factor prompt: 2FA, security", "single sign-on: SSO, security",
		"the sign-up form: ui, onboarding", "session renewal: backend, cookies", "passkey enrolment: security, passkeys")},
	{"checkout", "pay", phrases("card payment: payments, backend", "the coupon field: ui, promotions", "the address form: ui, shipping",
		"tax calculation: tax, backend", "the order summary: ui", "wallet payment: payments, wallets")},
	{"search", "web", phrases("the search box: ui, autocomplete", "the price filter: ui, filters", "result ranking: backend, relevance",
		"the nightly reindex: backend, batch jobs", "spelling correction: relevance")},
	{"mobile", "app", phrases("the barcode scanner: camera", "offline sync: offline, sync", "the push notification: notifications",
		"the home screen: ui", "deep linking: navigation")},
	{"billing", "pay", phrases("the invoice PDF: invoices, pdf", "the refund flow: payments, refunds", "subscription renewal: subscriptions, backend",
		"currency conversion: i18n, payments")},
	{"infrastructure", "ops", phrases("the database failover: postgres, reliability", "the deploy pipeline: ci, kubernetes", "the image cache: caching, cdn",
		"certificate rotation: security, tls", "the on-call alert: monitoring")},
	{"api", "ops", phrases("webhook delivery: webhooks, backend", "the rate limiter: backend, reliability", "the orders endpoint: backend, pagination")},
	{"analytics", "data", phrases("the sales dashboard: dashboards, ui", "the CSV report: reports", "the event pipeline: kafka, batch jobs")},
	{"settings", "web", phrases("the dark mode switch: dark mode, ui", "the night theme: darkmode, ui", "the language picker: i18n, ui", "account deletion: privacy")},
}

var kinds = []struct {
	tag, service string
	remarks      []phrase
}{
	{"bug", issues, phrases("%s times out: timeout, performance", "%s crashes after an update: crash, regression", "%s fails with error 500: backend",
		"%s is slow for large accounts: performance", "%s runs twice after a retry: race condition", "%s uses the wrong time zone: time zones, i18n",
		"%s stopped working in the last release: regression", "%s leaks memory: memory, performance", "%s fails now and then: flaky")},
	{"feature", issues, phrases("let admins configure %s: admin", "make %s work with screen readers: accessibility", "translate %s into Japanese: i18n",
		"add an audit log to %s: compliance", "redesign %s: design")},
	{"pull request", code, phrases("speed up %s: performance", "add tests for %s: tests", "refactor %s: tech debt", "fix a race in %s: race condition",
		"upgrade the libraries behind %s: dependencies")},
	{"documentation", wiki, phrases("how %s works: architecture", "runbook for %s: runbook, on-call", "postmortem of an outage in %s: postmortem, reliability",
		"a proposal to simplify %s: proposal")},
	{"question", issues, phrases("a customer asks about %s: support", "clarify who owns %s")},
}

var (
	platforms = phrases("on Android: Android", "on iOS: iOS", "in Safari: Safari, browser", "in Firefox: Firefox, browser",
		"in staging: env::staging", "in the EU region: env::eu")
	priorities = []string{"priority::medium", "priority::low", "priority::high", "priority::urgent"}
	states     = []string{"needs triage", "in progress", "wontfix", "good first issue", "duplicate", "blocked"}
	users      = []string{"triage-bot", "web-team", "support-desk", "payments-team", "qa-team", "mobile-team", "on-call", "data-team"}
)
