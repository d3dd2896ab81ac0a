package app

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"claw/audit"
	"claw/gateway/config"
	"claw/gateway/state"
)

// keepPolicy stores a policy's text, and records its load if anything has changed
// since the last, or else only if always is set.
func (a *App) keepPolicy(ctx context.Context, always bool) error {
	policy := a.Policy
	if err := a.Log.Store.KeepPolicy(ctx, policy.Digest(), func() ([]byte, error) { return policy.Masked(a.Log.Masker.MaskNamed) }); err != nil && a.DB.Shared() {
		return err
	} else if err != nil {
		return fmt.Errorf("the audit log cannot be written: %w; free some disk space, or check the permissions of %s", err, a.Log.Store)
	}
	now := a.Config.Digests()
	whole := now[""]
	delete(now, "")
	now["the rules or their data"] = policy.Digest()

	file := filepath.Join(a.Home.Loaded(), state.Key(config.Absolute(a.Config.File))[:16])
	var before map[string]string
	text, _ := os.ReadFile(file)      // the first load is no change
	_ = json.Unmarshal(text, &before) // likewise
	changed := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(now)))
	slices.Sort(changed)
	changed = slices.DeleteFunc(slices.Compact(changed), func(key string) bool { return before[key] == now[key] })

	entry := audit.Entry{Event: audit.EventPolicy, Policy: policy.Digest(), Config: whole, Mode: a.InForce.Mode, Reason: "Loaded " + a.Config.File + "."}
	if a.Config.Bundle != nil {
		entry.Reason += " The bundle's revision is " + strconv.Quote(a.Revision) + "."
	}
	if before != nil && len(changed) > 0 {
		entry.Reason, always = entry.Reason+" Changed: "+strings.Join(changed, ", ")+".", true
	}
	if always {
		if err := a.Log.Append(entry); err != nil {
			return err
		}
	}
	if text, err := json.Marshal(now); len(changed) > 0 && err == nil && os.MkdirAll(a.Home.Loaded(), 0o700) == nil {
		_ = os.WriteFile(file, text, 0o600) // or else the change is recorded again
	}
	return nil
}

// untilDone repeats work on each call, until it has once succeeded.
func untilDone(work func(context.Context) error) func(context.Context) error {
	var done atomic.Bool
	return func(ctx context.Context) error {
		if done.Load() {
			return nil
		}
		err := work(ctx) // calls do not queue behind a store that is down, so a change may be recorded twice
		done.CompareAndSwap(false, err == nil)
		return err
	}
}
