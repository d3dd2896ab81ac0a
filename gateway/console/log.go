package console

import (
	"fmt"
	"net/http"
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

func (c *Console) log(w http.ResponseWriter, r *http.Request) {
	p := page{Title: "Log", Search: search{r.URL.Query(), "log"}}
	filter, err := history.ParseFilter(p.Search.Get)
	if err != nil {
		show(w, "log", p, err)
		return
	}
	for found, failure := range filter.Newest(r.Context(), c.Live.Log.Store) {
		// The next page goes by time, so this one ends only between two times.
		if n := len(p.Records); failure != nil {
			err = failure
		} else if n >= pageRecords && found.Time.Before(p.Records[n-1].Time) {
			older := r.URL.Query()
			older.Set("until", p.Records[n-1].Time.Format(time.RFC3339Nano))
			p.Older = "log?" + older.Encode()
			break
		} else {
			p.Records = append(p.Records, &audit.Found{Record: found.Record})
		}
	}
	show(w, "log", p, err)
}

func (c *Console) story(w http.ResponseWriter, r *http.Request) {
	p := page{Title: "Story", Typed: r.URL.Query().Get("id")}
	var failure error
	for found, err := range audit.Story(r.Context(), c.Live.Log.Store, p.Typed) {
		if err == nil && len(p.Records) == storyRecords {
			err = fmt.Errorf("these are the first %d records; claw audit show has all", storyRecords)
		}
		if failure = err; err != nil {
			break
		}
		p.Records = append(p.Records, &audit.Found{Record: found.Record})
	}
	show(w, "story", p, failure)
}

// report verifies only when asked, since that reads the whole log.
func (c *Console) report(w http.ResponseWriter, r *http.Request) {
	p := page{Title: "Report", Search: search{r.URL.Query(), "report"}}
	filter, err := history.ParseFilter(p.Search.Get)
	if err != nil {
		show(w, "report", p, err)
		return
	}
	report, err := history.Read(r.Context(), c.Live.Log.Store, history.Options{Filter: filter, Top: 10, Findings: true})
	if p.Search.Has("verify") {
		kept, err := c.Live.Log.Store.Checkpoints(r.Context())
		if err != nil {
			report.Integrity = history.Failed(err)
		} else {
			report.Integrity = history.Verify(r.Context(), kept, c.Live.PublicKey, c.Live.Log.Store)
		}
	}
	if err == nil {
		p.Report = &reportView{Report: report, Linked: true}
	}
	show(w, "report", p, err)
}
