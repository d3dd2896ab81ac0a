package console

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"claw/audit"
	"claw/gateway/review/history"
)

// A search is the form above the log and the report.
type search struct {
	url.Values
	Action string
}

// Fields are those that the form has.
func (search) Fields() []audit.Field { return audit.Fields }

// Narrowed reports whether a field is set that is folded away otherwise.
func (s search) Narrowed() bool {
	return slices.ContainsFunc(audit.Fields, func(f audit.Field) bool { return f.Name != "text" && s.Get(f.Name) != "" })
}

const pageRecords, storyRecords = 100, 1000

func (c *Console) log(v visit) {
	p := page{Title: "Log", Search: search{v.URL.Query(), "log"}}
	filter, err := history.ParseFilter(p.Search.Get)
	if err != nil {
		v.show("log", p, err)
		return
	}
	for found, failure := range filter.Newest(v.Context(), c.Live.Log.Store) {
		// The next page goes by time, so this one ends only between two times.
		if n := len(p.Records); failure != nil {
			err = failure
		} else if n >= pageRecords && found.Time.Before(p.Records[n-1].Time) {
			older := v.URL.Query()
			older.Set("until", p.Records[n-1].Time.Format(time.RFC3339Nano))
			p.Older = "log?" + older.Encode()
			break
		} else {
			p.Records = append(p.Records, &audit.Found{Record: found.Record})
		}
	}
	v.show("log", p, err)
}

func (c *Console) story(v visit) {
	p := page{Title: "Story", Typed: v.URL.Query().Get("id")}
	var failure error
	for found, err := range audit.Story(v.Context(), c.Live.Log.Store, p.Typed) {
		if err == nil && len(p.Records) == storyRecords {
			err = fmt.Errorf("these are the first %d records; claw audit show has all", storyRecords)
		}
		if failure = err; err != nil {
			break
		}
		p.Records = append(p.Records, &audit.Found{Record: found.Record})
	}
	v.show("story", p, failure)
}

// report verifies only when asked, since that reads the whole log.
func (c *Console) report(v visit) {
	p := page{Title: "Report", Search: search{v.URL.Query(), "report"}}
	filter, err := history.ParseFilter(p.Search.Get)
	if err != nil {
		v.show("report", p, err)
		return
	}
	report, err := history.Read(v.Context(), c.Live.Log.Store, history.Options{Filter: filter, Top: 10, Findings: true})
	if p.Search.Has("verify") {
		kept, err := c.Live.Log.Store.Checkpoints(v.Context())
		if err != nil {
			report.Integrity = history.Failed(err)
		} else {
			report.Integrity = history.Verify(v.Context(), kept, c.Live.PublicKey, c.Live.Log.Store)
		}
	}
	if err == nil {
		p.Report = &reportView{Report: report, Linked: true}
	}
	v.show("report", p, err)
}
