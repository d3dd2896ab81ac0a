package console

import (
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"claw/gateway/review/history"
	"claw/policies/call"
)

// A reportView is Linked in the console, where each call's id leads to its story.
type reportView struct {
	history.Report
	Linked bool
	Style  template.CSS
}

// WriteReport writes a page that needs no other file, and runs no script.
func WriteReport(w io.Writer, report history.Report) error {
	style, _ := files.ReadFile("static/console.css")                                                  // embedded
	return pages().ExecuteTemplate(w, "file", reportView{Report: report, Style: template.CSS(style)}) //nolint:gosec // claw's own
}

// A box is one verdict's part of a bar, in hundredths of the chart.
type box struct {
	Verdict       string
	Start, Length float64
}

// stack starts with the stops, which stay visible however few they are.
func stack(c history.Counts, most int) (boxes []box) {
	start := 0.0
	for i, n := range []int{c.Denied, c.Held, c.Allowed} {
		if n > 0 {
			length := max(1.5, 97*float64(n)/float64(most))
			boxes, start = append(boxes, box{call.Verdict(i).String(), start, length}), start+length //nolint:gosec // three verdicts
		}
	}
	return boxes
}

type bar struct {
	history.Tally
	Boxes []box
}

func newBars(tallies []history.Tally) (bars []bar) {
	most := 0
	for _, t := range tallies {
		most = max(most, t.Total())
	}
	for _, t := range tallies {
		bars = append(bars, bar{t, stack(t.Counts, most)})
	}
	return bars
}

type chart struct {
	Bars          []bar
	Width         int
	From, Caption string
}

func newChart(stats history.Stats) chart {
	var tallies []history.Tally
	most := 0
	for _, b := range stats.Timeline {
		tallies, most = append(tallies, history.Tally{Name: history.Stamp(b.Start), Counts: b.Counts}), max(most, b.Total())
	}
	const fewestBars = 12 // or one would fill the chart
	return chart{newBars(tallies), max(len(tallies), fewestBars), tallies[0].Name, fmt.Sprintf("A bar for each %s; the tallest is %d.", stepName(stats.Step), most)}
}

func stepName(step time.Duration) string {
	const day = 24 * time.Hour
	name := history.Count(int(step/time.Minute), "minute")
	if step >= day {
		name = history.Count(int(step/day), "day")
	} else if step >= time.Hour {
		name = history.Count(int(step/time.Hour), "hour")
	}
	return strings.TrimPrefix(name, "1 ")
}
