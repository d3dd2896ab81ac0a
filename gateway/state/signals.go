package state

import (
	"context"
	"sync"
	"time"
)

// signals wake those who wait for a change that another gateway makes.
type signals struct {
	mu      sync.Mutex
	waiting map[chan struct{}]string
	stop    context.CancelFunc
}

// Signal wakes those who Await a topic, once the transaction commits.
func (t *Tx) Signal(topic string) error {
	if !t.db.Shared() {
		return nil
	}
	return t.Exec(`SELECT pg_notify('claw', $1)`, topic)
}

// Await returns once done holds or fails. It asks again every poll on SQLite. On
// PostgreSQL it asks when the topic is signalled, and seldom otherwise.
func (d *DB) Await(ctx context.Context, topic string, poll time.Duration, done func() (bool, error)) error {
	wake := make(chan struct{}, 1)
	if d.Shared() {
		defer d.subscribe(wake, topic)()
		poll = 3 * time.Second
	}
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-wake:
		case <-time.After(poll):
		}
	}
}

func (d *DB) subscribe(wake chan struct{}, topic string) (unsubscribe func()) {
	s := &d.signals
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop == nil {
		var ctx context.Context
		ctx, s.stop = context.WithCancel(context.Background())
		s.waiting = map[chan struct{}]string{}
		go d.listen(ctx)
	}
	s.waiting[wake] = topic
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, wake)
	}
}

// listen connects again after each failure. Meanwhile the waiters poll.
func (d *DB) listen(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(time.Second / 2) {
		conn, err := d.connect(ctx)
		if err != nil {
			continue
		}
		_, err = conn.Exec(ctx, `LISTEN claw`)
		for topic := ""; err == nil; { // at first, all may have missed one
			d.signals.wake(topic)
			notification, failure := conn.WaitForNotification(ctx)
			if err = failure; err == nil {
				topic = notification.Payload
			}
		}
		_ = conn.Close(ctx) // it has failed already
	}
}

func (s *signals) wake(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for wake, awaited := range s.waiting {
		if (topic == "" || awaited == topic) && len(wake) == 0 {
			wake <- struct{}{}
		}
	}
}

func (s *signals) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
	}
}
