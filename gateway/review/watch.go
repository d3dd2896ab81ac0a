package review

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"claw/gateway/app"
	"claw/gateway/config"
)

// Changes yields once at first, and again whenever what paths test has changed.
func Changes(ctx context.Context, stores *app.Stores, configFile string, paths []string) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		for {
			watched := slices.Concat(paths, []string{cmp.Or(configFile, stores.Home.Config())})
			if c, err := config.Load(stores.Home, configFile); err == nil {
				watched = append(watched, c.Policies...)
			}
			if len(paths) == 0 {
				watched = append(watched, filepath.Dir(watched[0]))
			}
			stamp := config.NewStamp(watched, func(file string) bool {
				return config.IsPolicyFile(file) || isCases(file) && filepath.Dir(file) != stores.Home.Audit()
			})
			if !yield(struct{}{}) {
				return
			}
			for !stamp.Changed() {
				select {
				case <-ctx.Done():
					return
				case <-time.After(150 * time.Millisecond):
				}
			}
		}
	}
}
