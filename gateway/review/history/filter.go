// Package history turns the audit log into what people read: rows, figures and findings.
package history

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"claw/audit"
	"claw/gateway/config"
)

// ParseFilter reads since, until and each of audit.Fields, from flags or a query.
func ParseFilter(get func(name string) string) (f audit.Filter, err error) {
	if f.Since, _, err = ParseTime("since", get("since")); err != nil {
		return f, err
	}
	var wholeDay bool
	if f.Until, wholeDay, err = ParseTime("until", get("until")); err != nil {
		return f, err
	} else if wholeDay && f.Until.Year() < 9999 {
		f.Until = f.Until.AddDate(0, 0, 1)
	}
	if !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return f, errors.New("since is not before until; swap them")
	}
	for _, field := range audit.Fields {
		value := get(field.Name)
		if home, err := os.UserHomeDir(); field.Name == "path" && strings.HasPrefix(value, "~/") && err == nil {
			value = home + value[1:]
		} else if field.Name == "path" {
			value = strings.TrimPrefix(value, "./")
		}
		if value != "" {
			if err := f.Where(field.Name, value); err != nil {
				return f, err
			}
		}
	}
	return f, nil
}

// ParseTime reads a moment, a day, or how long ago. No text gives the zero time.
func ParseTime(name, text string) (_ time.Time, wholeDay bool, _ error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if days, named := map[string]int{"TODAY": 0, "YESTERDAY": -1}[text]; named {
		text = time.Now().AddDate(0, 0, days).Format(time.DateOnly)
	}
	var ago config.Duration
	if text == "" {
		return time.Time{}, false, nil
	} else if ago.Set(text) == nil {
		return time.Now().Add(-time.Duration(ago)), false, nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.RFC3339} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return t, layout == time.DateOnly, nil
		}
	}
	return time.Time{}, false, fmt.Errorf("%s: %q is no time; write it as 2h, 7d, today, 2027-01-31 or \"2027-01-31 14:00\"", name, strings.ToLower(text))
}
