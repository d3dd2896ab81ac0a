package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"claw/gateway/app"
	"claw/gateway/approvals"
	"claw/policies/call"
)

// readingTime is how long a request is on screen before a key can answer it, so
// that a key meant for one never answers the next.
const readingTime = 400 * time.Millisecond

func (c *cli) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use: "watch", Short: "Answer requests as they come, with one key each", Args: operands(0, 0),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			before, err := term.MakeRaw(stdinFD)
			if err != nil {
				return errors.New("watch needs a terminal; in a script, use: claw approvals list --json")
			}
			defer term.Restore(stdinFD, before) //nolint:errcheck // the terminal has gone
			fmt.Print("\x1b[?1049h\x1b[?25l")   // the other screen, without a cursor
			defer fmt.Print("\x1b[?25h\x1b[?1049l")
			ctx, stop := interruptible(cmd)
			defer stop()
			return failed((&watch{desk: stores.Desk()}).run(ctx))
		}),
	}
}

const stdinFD = 0

// A watch is the queue on a terminal.
type watch struct {
	desk  approvals.Desk
	queue []approvals.Approval
	// shown has been on screen since shownAt, from its line top.
	shown   string
	shownAt time.Time
	top     int
	status  string
	screen  string
}

func (w *watch) run(ctx context.Context) (err error) {
	keys := make(chan string)
	go func() {
		defer close(keys)
		for buffer := make([]byte, 64); ; {
			n, err := os.Stdin.Read(buffer)
			if err != nil {
				return
			}
			keys <- string(buffer[:n]) // an arrow's sequence, or a paste, is no single key
		}
	}()
	for {
		if w.queue, err = w.desk.List(ctx, false); err != nil && ctx.Err() == nil {
			return err
		}
		w.move(0)
		w.draw()
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
		case key, open := <-keys:
			if !open || key == "q" || key == "\x03" {
				return nil
			}
			w.press(ctx, key)
		}
	}
}

func (w *watch) index() int {
	return slices.IndexFunc(w.queue, func(a approvals.Approval) bool { return a.ID == w.shown })
}

func (w *watch) move(steps int) {
	next := ""
	if len(w.queue) > 0 {
		next = w.queue[(max(w.index(), 0)+steps+len(w.queue))%len(w.queue)].ID
	}
	if next != w.shown {
		w.shown, w.shownAt, w.top = next, time.Now(), 0
	}
}

func (w *watch) press(ctx context.Context, key string) {
	switch key {
	case "n", "\x1b[C":
		w.move(1)
	case "p", "\x1b[D":
		w.move(-1)
	case "j", "\x1b[B":
		w.top++
	case "k", "\x1b[A":
		w.top = max(0, w.top-1)
	case "a", "g", "r":
		if w.shown == "" || time.Since(w.shownAt) < readingTime {
			return
		}
		answer := approvals.Answer{Approve: key != "r", By: app.Self()}
		if key == "g" {
			answer.Lasting.For = time.Hour
		}
		a, _, err := w.desk.Answer(ctx, w.shown, answer)
		if w.status = a.ID + " " + a.Status; err != nil {
			w.status = call.Printable(err.Error())
		}
	}
}

func (w *watch) draw() {
	width, height, err := term.GetSize(stdinFD)
	if err != nil || width < 20 || height < 12 {
		width, height = 80, 24
	}
	head, body := "No request is waiting.", []string(nil)
	if at := w.index(); at >= 0 {
		card := w.queue[at].Card()
		head = fmt.Sprintf("Request %s, %d of %d, %s left", card.ID, at+1, len(w.queue), card.Left())
		body = wrap(width, approvals.Part{Text: card.Who + " wants " + card.Tool + " in " + card.Folder})
		for _, reason := range card.Reasons {
			body = append(body, wrap(width, approvals.Part{Text: reason})...)
		}
		body = slices.Concat(body, []string{""}, wrap(width, card.Call...))
	}
	room := height - 7
	w.top = max(0, min(w.top, len(body)-room))
	if body = body[w.top:]; len(body) > room {
		body = append(body[:room:room], fmt.Sprintf("\x1b[1m%d more lines: j and k scroll\x1b[0m", len(body)-room))
	}
	lines := slices.Concat([]string{"\x1b[1m" + head + "\x1b[0m", ""}, body, []string{"", "a approve   g grant for 1h   r reject   n next   q quit", w.status})
	if screen := strings.Join(lines, "\x1b[K\r\n"); screen != w.screen {
		w.screen = screen
		fmt.Print("\x1b[H" + screen + "\x1b[J")
	}
}

// wrap breaks parts into lines, with the risky ones in reverse video.
func wrap(width int, parts ...approvals.Part) (lines []string) {
	line, used := "", 0
	for _, part := range parts {
		style := map[bool]string{true: "\x1b[7m", false: "\x1b[0m"}[part.Risky]
		line += style
		for _, r := range part.Text {
			if used >= width-2 {
				lines, line, used = append(lines, line+"\x1b[0m"), style, 0
			}
			if line, used = line+string(r), used+1; r >= 0x1100 { // it may be twice as wide
				used++
			}
		}
	}
	return append(lines, line+"\x1b[0m")
}
