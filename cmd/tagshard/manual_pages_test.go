//go:build unix

package main

// notRun lists every command in a code block that TestManual does not run, by how it starts.
// Its calls of tagshard are still checked against the real commands and flags.
// An empty page or section stands for any.
var notRun = []struct {
	page, section, reason string
	starts                []string
}{
	{"", "", "a benchmark at full size; the tests of bench run small ones",
		[]string{"tagshard bench", "sudo tagshard bench", "bench/peers/run"}},
	{"", "", "it would run this test again",
		[]string{"go test ./...", ".ci/run"}},
	{"testing.md", "", "it fuzzes for minutes",
		[]string{".ci/fuzz"}},
	{"testing.md", "", "it writes a fixture into the checkout",
		[]string{"go test ./router -run TestWriteFixture"}},
	{"README.md", "", "it builds what this test binary already is; -installed tests its result",
		[]string{"go install ./cmd/tagshard"}},
	{"cluster.md", "Three machines", "it names other machines",
		[]string{"tagshard node --id a", "export TAGSHARD_ADDR=a.internal", "tagshard admin status", "tagshard admin init", "tagshard admin keys create"}},
	{"cluster.md", "Routers", "it names other machines",
		[]string{"tagshard router"}},
	{"monitoring.md", "", "it takes a profile of another machine, and reads that",
		[]string{"curl --cacert ca.pem", "go tool pprof"}},
	{"import.md", "Migrating from SQL tables", "it needs PostgreSQL",
		[]string{"psql --csv"}},
	{"deploy.md", "", "it writes into the checkout; deploy/check runs it",
		[]string{"deploy/make-secrets"}},
	{"deploy.md", "The image", "it needs Docker",
		[]string{"docker build"}},
	{"deploy.md", "Compose", "it needs Docker",
		[]string{"cd deploy/compose", "docker compose up", "docker compose run --rm cli", "export TAGSHARD_KEY=", "curl --cacert"}},
	{"deploy.md", "Kubernetes", "it needs Kubernetes",
		[]string{"kubectl", "(cd deploy/secrets && kubectl", "export TAGSHARD_KEY=", "tagshard admin status", "tagshard admin init"}},
	{"deploy.md", "systemd", "it installs a service on the machine",
		[]string{"sudo install", "sudoedit", "sudo systemctl"}},
	{"deploy.md", "What is checked", "it needs root; .ci/run runs it",
		[]string{"cd deploy/check"}},
}

// notCommands are the starts of code that only looks like a command line: output, a file's first line and a diagram.
var notCommands = []string{"tagshard is ready at", "tagshard backup 1", "data/state/", "SDK (gRPC) / HTTP"}

// programs are all that the test will run. A page that calls another must be listed in notRun.
var programs = []string{"tagshard", "curl", "jq", "openssl", "cat", "sleep", "["}

// givens do what a page asks of its reader in words, before the first command that starts so.
// A page that does not start a server of its own needs one from here.
var givens = []struct{ page, before, script string }{
	{"backup.md", "tagshard admin backup", "serve tagshard dev; tagshard tag PROJ-1 bug"},
	{"backup.md", "tagshard admin restore tags.backup", "serve tagshard dev --data empty"},
	{"backup.md", "ticket=", "serve tagshard dev --data also-empty"},
	{"http.md", "curl", "serve tagshard dev"},
	{"http.md", "curl -X POST -T items.jsonl", "tagshard export > items.jsonl"},
	{"import.md", "tagshard import jira.csv", `serve tagshard dev
		printf '%s\n' 'Summary,Issue key,Project key,Reporter,Created,Labels,Labels' 'Login fails,WEB-1,WEB,ana,01/May/24 9:30 AM,bug,ui' > jira.csv`},
	{"import.md", "tagshard import taggings.csv", `printf '%s\n' content_id,snippet,tag,user_id,created_at '1,Hello,bug,7,2024-05-01 09:30:00+00' > taggings.csv`},
	{"links.md", "user=", "serve tagshard dev"},
	{"scaling.md", "tagshard admin groups", "serve tagshard dev; tagshard tag PROJ-1 launch-day"},
	{"sdk.md", "c, err := client.New", "serve tagshard dev"},
	{"security.md", "tagshard admin init", `for i in 1 2 3; do
		TAGSHARD_SECRET=$TAGSHARD_ADMIN_KEY-secret tagshard node --id n$i --data n$i --join 127.0.0.1:7172 \
			--listen 127.0.0.1:7${i}70 --peer 127.0.0.1:7${i}71 --gossip 127.0.0.1:7${i}72 &
		done
		export TAGSHARD_ADDR=127.0.0.1:7170
		until [ "$(tagshard admin status --json | jq '.nodes | length')" = 3 ]; do sleep 0.2; done`},
}
