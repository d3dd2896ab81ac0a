package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/review/history"
	"claw/policies/document"
)

// evidenceFlags say what a log is held against.
type evidenceFlags struct {
	checkpoints, archives []string
	key                   string
	// inPart allows for archives that hold only the later of the archived records.
	inPart bool
}

func (f *evidenceFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.checkpoints, "checkpoint", nil, "use the checkpoint in this `file`, and not the stored ones")
	cmd.Flags().StringVar(&f.key, "key", "", "the public `key` that must have signed, or a file that holds it")
	cmd.Flags().StringArrayVar(&f.archives, "archive", nil, "also check the records that were moved to this `folder`; give several oldest first")
}

// verify returns an error only for flags that cannot be used.
func (f evidenceFlags) verify(ctx context.Context, s source) (*history.Integrity, error) {
	if err := s.requireHome(); err != nil {
		return nil, err
	}
	var parts []audit.Reader
	for _, dir := range f.archives {
		archive, err := audit.Copy(dir)
		if err != nil {
			return nil, err
		}
		parts = append(parts, archive)
	}
	if f.key != "" && !strings.HasPrefix(f.key, "claw+") {
		text, err := document.ReadText(f.key)
		if f.key = strings.TrimSpace(string(text)); err != nil || f.key == "" {
			return nil, errors.New("--key is no public key, and no file that holds one; give the line that claw audit key prints")
		}
	}
	var kept []audit.Kept
	for _, file := range f.checkpoints {
		text, err := document.ReadText(file)
		if err != nil {
			return nil, err
		}
		kept = append(kept, audit.Kept{Name: file, Text: text})
	}
	var err error
	if kept == nil && s.copied == "" {
		kept, err = s.Log.Store.Checkpoints(ctx)
	}
	if err == nil && kept == nil && f.key != "" {
		err = errors.New("there is no checkpoint to hold against --key; add --checkpoint FILE")
	}
	if err != nil {
		return history.Failed(err), nil
	}
	public := s.PublicKey
	if f.key != "" || s.copied != "" {
		public = func(context.Context) (string, error) { return f.key, nil }
	}
	result := history.Verify(ctx, kept, public, append(parts, s.log)...)
	if parts != nil && result.Archived > 0 && !f.inPart {
		return history.Failed(fmt.Errorf("%s lacks the first %s; add --archive for each folder that has some", f.archives[0], history.Count(result.Archived, "record"))), nil
	}
	return result, nil
}

// remedy is the error for a log that does not verify.
func remedy(result *history.Integrity) error {
	switch {
	case result.OK:
		return nil
	case result.Damage == nil || result.Damage.Kind == audit.BadIndex || strings.Contains(result.Error, "--archive"):
		return failed(errors.New(result.Error))
	case result.Damage.Kind == audit.BadCheckpoint:
		return failed(fmt.Errorf("%s; check the key, or use a checkpoint that you have kept", result.Error))
	}
	return failed(fmt.Errorf("%s; do not rely on the log from there on, and compare it with a backup", result.Error))
}

func (c *cli) verifyCommand() *cobra.Command {
	var flags evidenceFlags
	cmd := &cobra.Command{
		Use: "verify", Short: "Check that the log is whole, and name the first bad record", Args: operands(0, 0),
		Long: `Check every record's hash and its place in the chain, and that the log holds all
that its signed checkpoints vouch for. Whoever can change the log may also remove
the stored checkpoints, so keep one elsewhere.`,
		Example: "  claw audit verify\n  claw audit verify --log copy/audit --checkpoint monday.txt --key claw.pub",
	}
	flags.add(cmd)
	return c.readsLog(cmd, false, func(cmd *cobra.Command, s source, _ []string) error {
		result, err := flags.verify(cmd.Context(), s)
		switch {
		case err != nil:
			return err
		case c.json:
			c.out.json(result)
		case result.OK && result.Records == 0:
			c.out.line("The log in %s has no records.", s.log)
		case result.OK:
			c.out.text("ok: " + strings.Join(result.Lines(), "\n"))
		}
		return remedy(result)
	})
}

func (c *cli) checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use: "checkpoint", Short: "Verify the log, and print a signed checkpoint to keep elsewhere", Args: operands(0, 0),
		Example: "  claw audit checkpoint > monday.txt\n  claw audit key > claw.pub\n  claw audit verify --checkpoint monday.txt --key claw.pub",
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			if err := c.mustVerify(cmd.Context(), stores); err != nil {
				return err
			}
			checkpoint, err := stores.Log.Checkpoint(cmd.Context())
			if err == nil && c.json {
				c.out.json(checkpoint)
			} else if err == nil {
				c.out.text(checkpoint.Note)
			}
			return failed(err)
		}),
	}
}

func (c *cli) mustVerify(ctx context.Context, stores *app.Stores, archives ...string) error {
	result, err := evidenceFlags{archives: archives, inPart: true}.verify(ctx, source{Stores: stores, log: c.watched(stores.Log.Store)})
	if err != nil {
		return err
	}
	return remedy(result)
}

func (c *cli) keyCommand() *cobra.Command {
	var create bool
	cmd := &cobra.Command{
		Use: "key", Short: "Print the public key that verifies checkpoints", Args: operands(0, 0),
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			public, err := stores.EnsureKey(cmd.Context(), create)
			if err == nil {
				c.report(map[string]string{"key": public}, "%s", public)
			}
			return failed(err)
		}),
	}
	cmd.Flags().BoolVar(&create, "create", false, "first make a key where audit.key says, if there is none")
	return cmd
}

func (c *cli) archiveCommand() *cobra.Command {
	var before, dir string
	cmd := &cobra.Command{
		Use: "archive --before DATE", Short: "Move old records away; what remains still verifies", Args: operands(0, 0),
		Long:    "Verify the log, copy its old segments into a folder, record and sign the move,\nand then remove them. Read them there with --log.",
		Example: "  claw audit archive --before 90d --to /mnt/backup/claw\n  claw audit verify --archive /mnt/backup/claw",
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			limit, _, err := history.ParseTime("--before", before)
			if dir = config.Real(cmp.Or(dir, stores.Home.Archive())); err != nil || limit.IsZero() {
				return cmp.Or(err, errors.New("say which records to move, as in: --before 2027-01-31, or --before 90d"))
			} else if dir == config.Real(stores.Home.Audit()) {
				return errors.New("--to is the log's own folder; name another")
			}
			var extended []string
			if _, err := audit.Copy(dir); err == nil {
				extended = []string{dir}
			}
			if err := c.mustVerify(cmd.Context(), stores, extended...); err != nil {
				return err
			}
			moved, err := stores.Log.Archive(cmd.Context(), limit, dir, app.User())
			if result := map[string]any{"to": dir, "archived": moved}; err == nil && len(moved) == 0 {
				c.report(result, "nothing was moved: no segment ends before %s", limit.Format(time.DateTime))
			} else if err == nil {
				var records uint64
				for _, head := range moved {
					records += head.Seq
				}
				c.report(result, "moved old segments to %s; the log's first %s now archived", dir, history.Count(records, "record")+map[bool]string{true: " is", false: " are"}[records == 1])
			}
			return failed(err)
		}),
	}
	cmd.Flags().StringVar(&before, "before", "", "a `date`, or an age such as 90d")
	cmd.Flags().StringVar(&dir, "to", "", "the archive's `folder` (default archive, in claw's folder)")
	return cmd
}
