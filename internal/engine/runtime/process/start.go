package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/runtime/driver"
	"github.com/wick/wick/internal/node/containerfile"
)

func startInContainer(ctx context.Context, tel *telemetry.Provider, own []driver.Setting) (*driver.Session, error) {
	c, err := containerfile.Load()
	if err != nil {
		return nil, err
	}
	os.Unsetenv(wire.ContainerFileEnv) // a Wick program that this one starts is not the driver
	s, err := driver.Configure(c.Submission.Settings, own)
	if err != nil {
		return nil, err
	}
	if _, named := settings.AppName.Lookup(s); !named {
		s[settings.AppName.Name()] = c.Submission.Name
	}
	cfg := driver.Config{Settings: s, WorkDir: c.Submission.WorkDir, Telemetry: tel, ContainerMiB: c.Resources.MemoryMiB}
	cfg.Origin = originOf(cfg, c.Submission.Env)
	staged := slices.ContainsFunc(c.Submission.Files, func(f wire.File) bool { return f.Alias == submit.PoolsAlias })
	if named := settings.PoolsFile.Get(s); staged && named != "" && named == settings.PoolsFile.Get(c.Submission.Settings) {
		cfg.PoolsFile = submit.PoolsAlias
	}
	return driver.StartUnderMaster(ctx, cfg, c)
}

func startHere(ctx context.Context, tel *telemetry.Provider, own []driver.Setting) (*driver.Session, error) {
	given, err := objectIn(submit.SettingsEnv)
	if err != nil {
		return nil, err
	}
	setDefault(given, settings.Master.Name(), os.Getenv(submit.MasterEnv))
	setDefault(given, settings.Quiet.Name(), os.Getenv(submit.QuietEnv))
	setDefault(given, settings.AppName.Name(), filepath.Base(os.Args[0]))
	cfg := driver.Config{Telemetry: tel}
	if cfg.Settings, err = driver.Configure(given, own); err != nil {
		return nil, err
	}
	if cfg.WorkDir, err = submit.WorkDir(); err != nil {
		return nil, err
	}
	env, err := objectIn(submit.WorkerEnvEnv)
	if err != nil {
		return nil, err
	}
	cfg.Origin = originOf(cfg, env)
	master, err := settings.ParseMaster(settings.Master.Get(cfg.Settings))
	if err != nil {
		return nil, err
	}
	ctx = telemetry.WithTraceParent(ctx, os.Getenv(submit.TraceParentEnv))
	switch master.Kind {
	case settings.Local:
		return driver.StartLocal(ctx, cfg, master)
	case settings.LocalCluster:
		return nil, errors.New("a local-cluster master needs natsctl to start it: run natsctl submit --master with that value")
	}
	if master.URL != "" { // executors get these settings, and have credentials of their own
		cfg.Settings[settings.Master.Name()] = settings.WithoutUser(settings.Master.Get(cfg.Settings))
	}
	req := submit.Request{Args: os.Args[1:], Mode: wire.ClientMode, Settings: cfg.Settings, Env: env}
	if req.Program, err = os.Executable(); err != nil {
		return nil, err
	}
	return driver.StartAsClient(ctx, cfg, master.URL, req)
}

func setDefault(given map[string]string, key, value string) {
	if _, set := given[key]; !set && value != "" {
		given[key] = value
	}
}

func objectIn(variable string) (map[string]string, error) {
	object := map[string]string{}
	if text := os.Getenv(variable); text != "" && text != "null" {
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			return nil, fmt.Errorf("%s must hold a JSON object of strings: %w", variable, err)
		}
	}
	return object, nil
}
