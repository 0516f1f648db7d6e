// Package k8s offers a Kubernetes namespace to the ResourceManager. To that it is one large node, so queues,
// grants and preemption work as they do anywhere, and Kubernetes only finds each pod a machine.
package k8s

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/node/agent"
	"github.com/wick/wick/services/k8s/internal/kube"
	"github.com/wick/wick/services/k8s/internal/pool"
)

// Run is wick-k8s. When ctx ends it leaves its pods for the next one to adopt.
func Run(ctx context.Context, cfg Config, tel *telemetry.Provider) error {
	info, err := cfg.nodeInfo()
	if err != nil {
		return err
	}
	template, err := kube.LoadTemplate(cfg.PodTemplate, cfg.Image, info.Platform)
	if err != nil {
		return err
	}
	operator, err := cfg.Start("wick-k8s")
	if err != nil {
		return err
	}
	defer operator.Close()
	api, err := kube.Connect(cfg.Kubeconfig, cfg.Namespace, template)
	if err != nil {
		return fmt.Errorf("WICK_KUBECONFIG: %w", err)
	}
	conn, own, err := cfg.Connect(ctx, "wick-k8s "+string(info.ID))
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := authority.GuardOf(own); err != nil { // as every executor would find
		return fmt.Errorf("WICK_CREDENTIALS: %w", err)
	}

	natsURL, err := cfg.URLForContainers(conn)
	if err != nil {
		return err
	}
	pods := pool.New(api, pool.Config{
		Node: info, NATSURL: natsURL, Credentials: own, LogLimit: cfg.LogLimit.Bytes(), Tracer: tel.Tracer(),
		Env: telemetry.ForContainers(os.Environ()),
	})
	agent := agent.NewAgent(conn, info, pods, "", operator, "wick_k8s")
	if err := pods.TakeOver(ctx, agent); err != nil {
		return fmt.Errorf("namespace %s of %s: %w", cfg.Namespace, api.Server(), err)
	}
	slog.Info("pool started", "node", info.ID, "server", api.Server(), "namespace", cfg.Namespace,
		"cores", info.Capacity.Cores, "memoryMiB", info.Capacity.MemoryMiB)
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error { return agent.Serve(serving) })
	group.Go(func() error { return pods.Serve(serving) })
	if err := group.Wait(); err != nil {
		return err
	}
	if agent.InUse() {
		slog.Info("leaving pods for the next wick-k8s")
	} else {
		agent.ShutDown(context.WithoutCancel(ctx))
	}
	return nil
}
