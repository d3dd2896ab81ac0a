package address_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"claw/internal/testenv"
	"claw/policies/actions/address"
	"claw/policies/call"
)

func TestMeaning(t *testing.T) {
	for text, want := range map[string]string{
		"https://example.com/v10.0.0.1":               "example.com:443 public",
		"https://10.0.0.1.example.com":                "10.0.0.1.example.com:443 public",
		"https://localhost.example.com":               "localhost.example.com:443 public",
		"http://2130706433:8080/":                     "127.0.0.1:8080 loopback",
		"http://0177.0.0.01":                          "127.0.0.1:80 loopback",
		"http://0xA9FEA9FE":                           "169.254.169.254:80 metadata",
		"http://10.1":                                 "10.0.0.1:80 private",
		"http://0":                                    "0.0.0.0:80 loopback",
		"http://172.32.0.1":                           "172.32.0.1:80 public",
		"http://[::ffff:10.0.0.1]":                    "::ffff:a00:1:80 private",
		"http://[::169.254.169.254]":                  "::a9fe:a9fe:80 metadata",
		"http://[64:ff9b::7f00:1]":                    "64:ff9b::7f00:1:80 loopback",
		"http://[64:ff9b::808:808]":                   "64:ff9b::808:808:80 public",
		"http://[2002:a9fe:a9fe::]":                   "2002:a9fe:a9fe:::80 metadata",
		"http://[fe80::1%25eth0]/":                    ":0 unknown, fe80::1:80 link_local",
		"http://example.com@10.1.2.3/":                "10.1.2.3:80 private",
		`http://example.com\@10.1.2.3/`:               "example.com:80 public, 10.1.2.3:80 private",
		"http://example.com#@10.1.2.3/":               "example.com:80 public",
		"HTTP://Metadata.Google.Internal./":           "metadata.google.internal:80 metadata",
		"http://127.0.0.1./":                          "127.0.0.1:80 loopback",
		"http://１２７。０。０。１/":                           "127.0.0.1:80 loopback",
		"http://%6cocalhost/":                         "localhost:80 loopback",
		"ht\ntp:/\t/10.0.0.1":                         "10.0.0.1:80 private",
		"http:10.0.0.1":                               "10.0.0.1:80 private",
		"192.168.1.1/admin":                           "192.168.1.1:80 private",
		"localhost:3000":                              "localhost:3000 loopback",
		"user:pw@10.0.0.1":                            "10.0.0.1:80 private",
		"//nas.local":                                 "nas.local:80 private",
		"::1":                                         "::1:80 loopback",
		"http://intranet":                             "intranet:80 private",
		"gopher://0x7f.1:6379/_x":                     "127.0.0.1:6379 loopback",
		"http://app.10-0-0-1.nip.io":                  "app.10-0-0-1.nip.io:80 private",
		"http://example.com:99999":                    ":0 unknown",
		"https://example.com/?next=http://127.0.0.1/": "example.com:443 public",
	} {
		var got []string
		for _, url := range address.Parse(text, "http") {
			got = append(got, fmt.Sprintf("%s:%d %s", url.Host, url.Port, url.Scope))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%q: got %v, want %s", text, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		text   string
		isList bool
		want   string
	}{
		{"https://a.com, http://10.0.0.1/\nnas", true, "https://a.com http://10.0.0.1/ nas"},
		{"https://a.com/?ids=1,2,3", false, "https://a.com/?ids=1"},
		{"https://a.com;10.0.0.1", false, "https://a.com 10.0.0.1"},
		{`["https://a.com", "http://[::1]"]`, true, "https://a.com http://[::1]"},
		{"['https://a.com', 'http://10.1']", true, "https://a.com http://10.1"},
		{"http://a.com,x@10.0.0.1/", false, "http://a.com http://a.com,x@10.0.0.1/"},
	} {
		if got := strings.Join(address.Split(c.text, c.isList), " "); got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestTrust(t *testing.T) {
	for _, c := range []struct {
		pattern, url string
		want         bool
	}{
		{"nas.local:5000", "NAS.local.:5000", true},
		{"nas.local:5000", "nas.local:22", false},
		{"*.corp.example", "a.b.corp.example", true},
		{"*.corp.example", "evilcorp.example", false},
		{"198.18.0.0/15", "198.19.0.1", true},
		{"198.18.0.0/15", "198.20.0.1", false},
		{"::1", "[0:0::1]:80", true},
	} {
		var pattern address.Pattern
		if err := pattern.UnmarshalText([]byte(c.pattern)); err != nil || pattern.Matches(address.Parse(c.url, "http")[0]) != c.want {
			t.Errorf("%+v: error %v", c, err)
		}
	}
}

func TestWebPlatformTests(t *testing.T) {
	var entries []json.RawMessage
	if err := json.Unmarshal(testenv.Data(t, "urltestdata.json"), &entries); err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, entry := range entries {
		var c struct {
			Input, Hostname string
			Base            *string
			Failure         bool
		}
		if json.Unmarshal(entry, &c) != nil || c.Base != nil {
			continue // a comment, or a relative URL
		}
		if scheme, _ := address.Scheme(strings.TrimLeftFunc(c.Input, func(r rune) bool { return r <= ' ' })); scheme != "http" && scheme != "https" {
			continue
		}
		checked++
		urls := address.Parse(c.Input, "http")
		if c.Failure && urls[0].Scope == call.ScopePublic {
			t.Errorf("%q does not parse, but is public: %+v", c.Input, urls)
		}
		if want := strings.TrimRight(strings.Trim(c.Hostname, "[]"), "."); !c.Failure && urls[0].Host != want {
			t.Errorf("%q: host %q, want %q", c.Input, urls[0].Host, want)
		}
	}
	t.Logf("%d cases", checked)
	if checked < 200 {
		t.Error("too few cases were checked")
	}
}

func TestIANARegistries(t *testing.T) {
	for _, file := range []string{"iana-ipv4-special-registry.csv", "iana-ipv6-special-registry.csv"} {
		rows, err := csv.NewReader(bytes.NewReader(testenv.Data(t, file))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows[1:] {
			for _, text := range regexp.MustCompile(`[\da-f.:]+/\d+`).FindAllString(row[0], -1) {
				block := netip.MustParsePrefix(text)
				last := block.Addr().AsSlice()
				for bit := block.Bits(); bit < 8*len(last); bit++ {
					last[bit/8] |= 0x80 >> (bit % 8)
				}
				end, _ := netip.AddrFromSlice(last)
				for _, ip := range []netip.Addr{block.Addr(), end} {
					// NAT64's block is as public as the address that it carries.
					if public := address.ScopeOf(ip) == call.ScopePublic; public != (row[8] == "True") && text != "64:ff9b::/96" {
						t.Errorf("%s in %s (%s): public is %v", ip, block, row[1], public)
					}
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`http://a\@[::1]:80/?#`, "0x7f.1,b", "ssh://%41", "http://xn--"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, piece := range append(address.Split(text, true), text) {
			if url := address.Parse(piece, "http")[0]; url.Scope == "" || url.Scope == call.ScopePublic && url.Host == "" {
				t.Errorf("%q gave %+v", piece, url)
			}
		}
	})
}
