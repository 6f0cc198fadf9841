package monitor

import (
	"context"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/host/blocking"
)

// ConfigStatus is the result of the attempts to load the config.
type ConfigStatus struct {
	// ConfigOK says that the last attempt succeeded. ConfigLoaded is the time of the last successful attempt.
	ConfigOK     bool
	ConfigLoaded time.Time
	// HasGroups says that the config in use has process_names.
	HasGroups bool
}

// configFile loads the config. It is safe for concurrent use.
type configFile struct {
	path string
	// moreGroups come after those of the file.
	moreGroups []config.Group
	logger     log.Logger
	guard      blocking.Guard
	// reloading is held for a whole reload, so that an older config never replaces a newer config.
	reloading sync.Mutex

	mu       sync.Mutex
	last     ConfigStatus
	warnings []config.Warning
}

func newConfigFile(opts *Options) *configFile {
	return &configFile{path: opts.ConfigFile, moreGroups: opts.MoreGroups, logger: opts.Logger, guard: blocking.Guard{Timeout: loadTimeout}}
}

func (f *configFile) read(ctx context.Context) (*config.Config, error) {
	cfg, err := blocking.Call(ctx, &f.guard, f.path, func() (*config.Config, error) { return config.Load(f.path) })
	if err == nil {
		cfg.Groups = append(cfg.Groups, f.moreGroups...)
	}
	return cfg, err
}

// reload reads the file, and calls apply if the file is valid.
func (f *configFile) reload(ctx context.Context, apply func(*config.Config)) error {
	if f.path == "" {
		level.Warn(f.logger).Log("msg", "There is no config to reload; restart with --config.file")
		return nil
	}
	f.reloading.Lock()
	defer f.reloading.Unlock()
	cfg, err := f.read(ctx)
	if err != nil {
		f.mu.Lock()
		f.last.ConfigOK = false
		f.mu.Unlock()
		level.Error(f.logger).Log("msg", "Reload failed; keeping the old config", "err", err)
		return err
	}
	apply(cfg)
	f.setInUse(cfg)
	f.logWarnings()
	level.Info(f.logger).Log("msg", "Reloaded the config", "trees", len(cfg.Trees))
	return nil
}

func (f *configFile) setInUse(cfg *config.Config) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.last = ConfigStatus{ConfigOK: true, ConfigLoaded: time.Now(), HasGroups: len(cfg.Groups) > 0}
	f.warnings = cfg.Warnings
}

func (f *configFile) logWarnings() {
	f.mu.Lock()
	warnings := f.warnings
	f.mu.Unlock()
	for _, warning := range warnings {
		level.Warn(f.logger).Log("msg", warning.Text, "file", warning.File)
	}
}

func (f *configFile) status() ConfigStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.last
}
