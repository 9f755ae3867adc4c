package check_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
)

// composeProject is the part of "docker-compose config" that the tests follow.
type composeProject struct {
	Services map[string]composeService
	Secrets  map[string]struct{ File string }
}

type composeService struct {
	Image, User         string
	Entrypoint, Command []string
	Environment         map[string]string
	Secrets             []struct{ Source, Target string }
	Volumes             []struct{ Type, Source, Target string }
	ReadOnly            bool     `json:"read_only"`
	CapDrop             []string `json:"cap_drop"`
	Ports               []struct {
		HostIP string `json:"host_ip"`
	}
}

func loadCompose(t *testing.T) (project composeProject) {
	config := run(t, "docker-compose", "--file", prepared(t, "compose/compose.yaml"), "--profile", "cli", "config", "--format", "json")
	must(t, json.Unmarshal([]byte(config), &project))
	return project
}

func (p composeProject) container(t *testing.T, n *network, name string) *container {
	service := p.Services[name]
	c := newContainer(t, n.addHost(name), service.User)
	if service.Image == "" {
		service.Entrypoint = c.installImage()
	} else {
		c.install(needTool(t, service.Entrypoint[0]), "/bin/"+service.Entrypoint[0])
	}
	c.args = slices.Concat(service.Entrypoint, service.Command)
	for variable, value := range service.Environment {
		c.env = append(c.env, variable+"="+value)
	}
	for _, secret := range service.Secrets {
		c.mount(p.Secrets[secret.Source].File, path.Join("/run/secrets", secret.Source))
	}
	for _, volume := range service.Volumes {
		if volume.Type == "bind" {
			c.mount(volume.Source, volume.Target)
		} else {
			c.addVolume(volume.Target)
		}
	}
	return c
}

func TestComposeIsConfined(t *testing.T) {
	t.Parallel()
	services := loadCompose(t).Services
	if len(services) != 8 {
		t.Errorf("%d services", len(services))
	}
	for name, service := range services {
		if service.User == "" || strings.HasPrefix(service.User, "0") || !service.ReadOnly || !slices.Equal(service.CapDrop, []string{"ALL"}) {
			t.Errorf("%s is not confined: %+v", name, service)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port at %q", name, port.HostIP)
			}
		}
	}
}

func TestComposeServes(t *testing.T) {
	t.Parallel()
	project, n, https := loadCompose(t), newNetwork(t), newCaller(t)
	containers := map[string]*container{}
	for name := range project.Services {
		containers[name] = project.container(t, n, name)
	}
	cli, prometheus := containers["cli"], containers["prometheus"]
	cli.env = append(cli.env, "TAGSHARD_KEY="+https.key)
	// The one change: a rate needs two scrapes, which would take half a minute.
	const config = "/etc/prometheus/prometheus.yml"
	prometheus.write(config, strings.Replace(read(t, prometheus.root+config), "scrape_interval: 15s", "scrape_interval: 2s", 1), 0o644)
	for _, c := range containers {
		if c != cli {
			c.start()
		}
	}

	balancer := "https://" + containers["tagshard"].host.ip + ":7070"
	https.foundAndUse(t, balancer)
	must(t, https.get(balancer+"/v1/content/absent", 404, ""))
	for _, command := range []string{"tag PROJ-2 bug", "admin erase-user ana", "admin verify"} {
		_, err := cli.output(strings.Fields(command)...)
		must(t, err)
	}

	// Each router in turn is replaced by one at another address, and no caller notices.
	for _, name := range []string{"router1", "router2"} {
		stopped := make(chan error, 1)
		go func() { stopped <- containers[name].stop() }()
		for len(stopped) == 0 {
			must(t, https.get(balancer+"/v1/search?q=bug", 200, "PROJ-2"))
			_, err := cli.output("tag", "PROJ-3", name)
			must(t, err)
		}
		must(t, <-stopped)
		n.forget(name)
		replacement := project.container(t, n, name)
		replacement.start()
		// Only the new router has served no search.
		eventually(t, func() error {
			exported, err := https.send("GET", balancer+"/metrics", "", 200, "")
			if err == nil && strings.Contains(exported, "GET /v1/search") {
				err = fmt.Errorf("the balancer does not reach the new %s", name)
			}
			return err
		})
		must(t, https.get("https://"+replacement.host.ip+":7070/v1/search", 200, "PROJ-3"))
	}

	checkPrometheus(t, https, "http://"+prometheus.host.ip+":9090/api/v1/", func() {
		must(t, https.get(balancer+"/v1/content/absent", 404, ""))
	})
	checkLog(t, read(t, containers["node1"].logPath())+read(t, containers["router1"].logPath()))
}

// checkPrometheus runs every query of the dashboard, while traffic is sent.
func checkPrometheus(t *testing.T, c caller, api string, sendTraffic func()) {
	c = c.as("")
	answers := func(query string) {
		eventually(t, func() error {
			sendTraffic()
			return c.get(api+"query?query="+url.QueryEscape(query), 200, `"value"`)
		})
	}
	answers("sum(up) == 5")
	must(t, c.get(api+"rules", 200, "TagshardIndexLag"))
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(read(t, "../monitoring/dashboard.json")), &dashboard))
	variables, queries := strings.NewReplacer("$job", "tagshard", "$instance", ".*", "$__rate_interval", "1m"), 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			answers(variables.Replace(target.Expr))
			queries++
		}
	}
	if queries == 0 {
		t.Error("the dashboard has no queries")
	}
}

func checkLog(t *testing.T, log string) {
	if !strings.Contains(log, `"msg":"stopping"`) {
		t.Errorf("the log lacks a line:\n%s", log)
	}
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	for _, name := range []string{"secret", "admin-key", "metrics-key"} {
		if strings.Contains(log, secret(t, name)) {
			t.Errorf("the log has the %s", name)
		}
	}
}
