package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tagshard/tagshard/router/auth"
)

// The secrets have no flags, since any user of a machine can read a command line.
const (
	secretVariable     = "TAGSHARD_SECRET"
	adminKeyVariable   = "TAGSHARD_ADMIN_KEY"
	metricsKeyVariable = "TAGSHARD_METRICS_KEY"
)

// secrets are what a node or router takes from its environment. Any may be empty.
type secrets struct {
	cluster, adminKey, metricsKey string
}

func readSecrets() (s secrets, err error) {
	var failures [3]error
	s.cluster, failures[0] = readSecret(secretVariable)
	s.adminKey, failures[1] = readKey(adminKeyVariable)
	s.metricsKey, failures[2] = readKey(metricsKeyVariable)
	if err := errors.Join(failures[:]...); err != nil {
		return s, err
	}
	if s.metricsKey != "" && (s.metricsKey == s.adminKey || s.metricsKey == s.cluster) {
		return s, errors.New(metricsKeyVariable + " must differ from the admin key and the secret, since a scraper holds it")
	}
	return s, nil
}

func readKey(variable string) (string, error) {
	key, err := readSecret(variable)
	if err != nil || key == "" {
		return "", err
	}
	if err := auth.CheckChosenKey(key); err != nil {
		return "", fmt.Errorf("%s: %w", variable, err)
	}
	return key, nil
}

// readSecret returns a variable, or the line in the file that VARIABLE_FILE names,
// which is how Compose, Kubernetes and systemd hand over secrets.
func readSecret(variable string) (string, error) {
	value, file := os.Getenv(variable), os.Getenv(variable+"_FILE")
	if file == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("set %[1]s or %[1]s_FILE, not both", variable)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", variable, err)
	}
	// Taking an empty file for no secret would start the process open.
	if value = strings.TrimRight(string(content), "\r\n"); value == "" {
		return "", fmt.Errorf("%s_FILE: %s is empty", variable, file)
	}
	return value, nil
}
