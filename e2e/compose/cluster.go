package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// cluster is a Compose project of the test's own, with its own home and ports.
type cluster struct {
	checkout, root, data string
	project              string
	ports                map[string]int // by variable
	// client is all that natsctl is told: where the home is.
	client []string
}

func newCluster() (*cluster, error) {
	checkout, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp("", "wick-compose-")
	if err != nil {
		return nil, err
	}
	c := &cluster{checkout: checkout, root: root, data: filepath.Join(root, "shared data"), project: filepath.Base(root), ports: map[string]int{}}
	c.client = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "WICK_") || strings.HasPrefix(entry, "OTEL_")
	})
	c.client = append(c.client, "WICK_HOME="+filepath.Join(root, "home"))
	for _, name := range []string{"WICK_NATS_PORT", "WICK_WEB_PORT", "WICK_JAEGER_PORT", "WICK_OTLP_PORT"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // at the end, so that the ports differ
		c.ports[name] = listener.Addr().(*net.TCPAddr).Port
	}
	return c, nil
}

func (c *cluster) compose(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.checkout, "deploy", "compose"), args...)
	cmd.Env = append(slices.Clone(c.client), "COMPOSE_PROJECT_NAME="+c.project, "WICK_DATA="+c.data, "WICK_NODE_CORES=1", "WICK_NODE_MEMORY=1g",
		"WICK_IMAGE=wick:test", "WICK_NATS_IMAGE=wick-stand-in-nats", "WICK_JAEGER_IMAGE=wick-stand-in-jaeger")
	for name, port := range c.ports {
		cmd.Env = append(cmd.Env, fmt.Sprint(name, "=", port))
	}
	cmd.Stderr = os.Stderr
	return cmd
}

func (c *cluster) natsctl(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.checkout, "bin", "natsctl"), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.data, append(slices.Clone(c.client), "PWD="+c.data), os.Stderr
	return cmd
}

// remove leaves no container, volume or file.
func (c *cluster) remove() error {
	_, err := output(c.compose(context.Background(), "down", "--volumes"))
	return errors.Join(err, os.RemoveAll(c.root))
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w", cmd, err)
	}
	return string(out), err
}

func report[T any](ctx context.Context, c *cluster, args ...string) (value T, err error) {
	out, err := output(c.natsctl(ctx, append(args, "--json")...))
	if err == nil {
		err = json.Unmarshal([]byte(out), &value)
	}
	return value, err
}

// eventually repeats a check until it passes, or returns its last error.
func eventually(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := check()
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	return io.ReadAll(response.Body)
}
