package review

import (
	"encoding/xml"
	"strings"
)

// JUnit gives the report in the XML that CI systems read.
func (r Report) JUnit() ([]byte, error) {
	type failure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testcase struct {
		Name    string   `xml:"name,attr"`
		Class   string   `xml:"classname,attr"`
		File    string   `xml:"file,attr"`
		Line    int      `xml:"line,attr"`
		Failure *failure `xml:"failure"`
	}
	suite := struct {
		XMLName  xml.Name   `xml:"testsuite"`
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testcase `xml:"testcase"`
	}{Name: "claw policy test", Tests: len(r.Results), Failures: r.Failed}
	for _, result := range r.Results {
		c := testcase{Name: result.Name, Class: result.File, File: result.File, Line: result.Line}
		if result.Failure != "" {
			c.Failure = &failure{result.Failure, strings.TrimSpace(result.Reason)}
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	return append([]byte(xml.Header), append(text, '\n')...), err
}
