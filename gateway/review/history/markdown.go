package history

import (
	_ "embed"
	"io"
	"strings"
	"text/template"

	"claw/policies/call"
)

//go:embed report.md
var markdown string

// code keeps any text inert in Markdown, in a table too: no link, image, tag or mention.
func code(text string) string {
	text = call.Printable(text)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + text + " " + fence
}

// cell is code for a table, where a bar would end the cell, and a backslash before it would free it again.
func cell(text string) string { return code(strings.ReplaceAll(text, "|", "¦")) }

// WriteMarkdown writes the report as Markdown.
func (r Report) WriteMarkdown(w io.Writer) error {
	most := 1
	for _, bar := range r.Timeline {
		most = max(most, bar.Total())
	}
	page, err := template.New("").Funcs(template.FuncMap{
		"code": code, "cell": cell, "stamp": Stamp,
		"bar": func(b Bar) string { return strings.Repeat("█", (30*b.Total()+most-1)/most) },
	}).Parse(markdown)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}
