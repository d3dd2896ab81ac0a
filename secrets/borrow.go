package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Lease is one reading of a path. A dynamic secret's fields belong together, and end together.
type Lease struct {
	Fields map[string]string
	// Revoke is nil for a secret that is only stored.
	Revoke func(context.Context) error
}

// A Lender is a Source whose secrets have fields, and may be made on demand.
type Lender interface {
	Lend(ctx context.Context, path string) (Lease, error)
}

// Borrow fetches secrets by name. release revokes the dynamic ones.
func (k Keeper) Borrow(ctx context.Context, refs map[string]Ref) (values map[string]string, release func() error, err error) {
	values, leases := map[string]string{}, map[string]Lease{}
	var passing []string
	release = func() (err error) {
		for path, lease := range leases {
			if lease.Revoke == nil {
				continue
			} else if failure := lease.Revoke(context.WithoutCancel(ctx)); failure != nil {
				err = errors.Join(err, fmt.Errorf("the lease on %s lasts until it expires, since it could not be revoked: %w (it needs update on sys/leases/revoke)", path, failure))
			}
		}
		if err == nil {
			k.Scrubber.Forget(passing)
		}
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		ref := refs[name]
		switch values[name], err = k.fetch(ctx, ref, leases); {
		case err != nil:
		case values[name] == "":
			err = fmt.Errorf("%w: the value is empty; store one with: claw secret set %s", ErrNotFound, name)
		case ref.Field != "" && leases[ref.Path].Revoke != nil:
			k.Scrubber.Know(name, values[name]) // saved fingerprints would pile up
			passing = append(passing, values[name])
		default:
			err = k.Scrubber.Remember(name, values[name])
		}
		if err != nil {
			return nil, nil, errors.Join(fmt.Errorf("secret %s (%s): %w", name, ref, err), release())
		}
	}
	return values, release, nil
}

func (k Keeper) fetch(ctx context.Context, ref Ref, leases map[string]Lease) (value string, err error) {
	lender, lends := k.Sources[ref.Source].(Lender)
	if !lends {
		return k.Sources[ref.Source].Get(ctx, ref)
	}
	lease, read := leases[ref.Path]
	if !read {
		if lease, err = lender.Lend(ctx, ref.Path); err != nil {
			return "", err
		}
		leases[ref.Path] = lease
	}
	return lease.field(ref.Field)
}

func (l Lease) field(name string) (string, error) {
	if value, ok := l.Fields[name]; ok {
		return value, nil
	}
	return "", errNotInVault
}

// Get fetches the secret called name. A dynamic one is dead by the time it returns.
func (k Keeper) Get(ctx context.Context, name string, ref Ref) (string, error) {
	values, release, err := k.Borrow(ctx, map[string]Ref{name: ref})
	if err != nil {
		return "", err
	}
	return values[name], release()
}
