package shell

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"claw/policies/actions/address"
	"claw/policies/actions/collect"
	"claw/policies/actions/programs"
	"claw/policies/actions/sqltext"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

func isWebURL(text string) bool {
	scheme, ok := address.Scheme(text)
	return ok && address.IsNetworkScheme(scheme)
}

func (r *run) connect(address string, how collect.Connection) {
	r.dials = true
	r.found.Connect(r.here(), address, how)
}

// network follows the arguments that name addresses, and what is sent there.
func (r *run) network() {
	how := r.payload()
	for _, arg := range r.Args {
		switch value := arg.Value; arg.Role {
		case "url":
			if strings.HasPrefix(value, ":") {
				value = "localhost" + value // as HTTPie takes it
			}
			r.connect(value, how)
		case "proxy":
			if value != "" && !unknown.Starts(value) {
				r.found.Connect(r.here(), value, collect.Connection{})
			}
		case "resolve": // HOST:PORT:ADDRESS, or HOST:PORT:ADDRESS:PORT
			if parts := strings.SplitN(value, ":", 3); len(parts) == 3 && parts[2] != "" {
				r.connect(parts[2], how)
			}
		case "remote":
			if host, _, ok := splitRemote(value); isWebURL(value) || strings.HasPrefix(value, "git+") {
				r.connect(value, how)
			} else if ok && strings.Contains(value, "@") {
				r.connect(host, collect.Connection{Scheme: "ssh"})
			}
		case "host", "machine":
			r.dial(value, how)
		case "recipient":
			r.found.Send(r.here(), value, "")
		}
	}
	if r.dials {
		r.save()
	}
	r.transfers()
}

// payload reads the files that a command sends.
func (r *run) payload() collect.Connection {
	how := collect.Connection{Scheme: r.Speaks, Method: cmp.Or(r.Last("method"), r.Method)}
	var sent []string
	for _, arg := range r.Args {
		name := arg.Value
		if arg.Role == "header" && strings.HasPrefix(name, "@") {
			r.found.File(r.here(), name[1:], accesses["use"])
		}
		if arg.Flag == "data-raw" { // here @ is just text
			sent = append(sent, name)
			continue
		} else if arg.Role == "data" {
			sent, name = append(sent, name), attachment(name)
		} else if arg.Role != "upload" {
			continue
		}
		if name == "-" || name == "." && r.program == "curl" || name == "/dev/stdin" {
			sent = append(sent, r.stdin)
		} else if name != "" {
			r.read(name, r.Recursive)
			if sent = append(sent, r.content(name)); unknown.In(r.content(name)) && !strings.HasPrefix(name, "/dev/fd/") {
				sent = append(sent, unknown.Mark("file", unknown.File)) // also one that this call has written
			}
		}
	}
	if r.Input == "upload" {
		if sent = append(sent, r.stdin); strings.HasSuffix(r.program, "ftp") && strings.Contains(r.stdin+strings.Join(r.argv, " "), "put ") {
			sent = append(sent, unknown.Mark("file", unknown.File))
		}
	}
	taint := unknown.Taints(sent...)
	r.release(taint)
	how.SendsFile, how.SendsSecret = taint&unknown.File != 0, taint&unknown.Environment != 0
	if taint&unknown.Secret != 0 && r.secretRun >= 0 && r.found.Actions[r.secretRun].Command.Program != "echo" {
		r.reveal(strings.Join(sent, ""))
	}
	return how
}

// attachment returns the file in @file, name=@file, name@file or name=<file.
func attachment(data string) string {
	at := strings.IndexAny(data, "@<")
	if at < 0 {
		return ""
	}
	field, isForm := strings.CutSuffix(data[:at], "=")
	if data[at] == '<' && !isForm || strings.ContainsFunc(field, func(c rune) bool { return strings.ContainsRune(`={}"' &/`, c) }) {
		return ""
	}
	name, _, _ := strings.Cut(data[at+1:], ";")
	return strings.Trim(name, `"`)
}

// dial connects to a bare host, on the command's port.
func (r *run) dial(host string, how collect.Connection) {
	if host == "" || path.IsAbs(host) || unknown.Starts(host) && !how.SendsFile {
		return // a local socket, or one that the environment names
	}
	if port := r.Last("port"); port != "" && !strings.Contains(host, "://") {
		if strings.Count(host, ":") > 1 && !strings.Contains(host, "[") {
			host = "[" + host + "]"
		}
		first, _, _ := strings.Cut(port, "-")
		host += ":" + first
	}
	how.Scheme = cmp.Or(how.Scheme, "tcp")
	r.connect(host, how)
}

// save follows a download into its files.
func (r *run) save() {
	download := unknown.Mark(r.program, unknown.Download)
	for _, name := range r.Values("write") {
		r.write(name, download)
	}
	if !slices.ContainsFunc(r.Args, func(a programs.Arg) bool { return a.Role == "save" }) {
		return
	}
	for _, address := range r.Values("url") {
		address, _, _ = strings.Cut(address, "?")
		name := path.Join(cmp.Or(r.Last("save"), "."), unknown.Replace(path.Base(address), func(label string, _ unknown.Taint) string {
			return unknown.Mark(label, unknown.Name)
		}))
		r.found.File(r.here(), name, collect.Access{Kind: call.KindWrite, Literal: true})
		r.write(name, download)
	}
}

// splitRemote reads host:path as scp does, and scheme://host/path.
func splitRemote(text string) (host, name string, ok bool) {
	if scheme, rest, isURL := strings.Cut(text, "://"); isURL && !strings.Contains(scheme, "/") {
		authority, name, _ := strings.Cut(rest, "/")
		return scheme + "://" + authority, "/" + name, true
	}
	colon := strings.IndexByte(text[strings.IndexByte(text, ']')+1:], ':')
	if colon < 0 {
		return "", text, false
	}
	colon += strings.IndexByte(text, ']') + 1
	if host = text[:colon]; host == "" || strings.ContainsAny(host[:1], "./") || strings.Count(host, "/") > 1 {
		return "", text, false
	}
	return host, cmp.Or(text[colon+1:], "."), true
}

// transfers follows scp, rsync, docker cp and their like. The last operand is
// the destination, and any may be on another machine.
func (r *run) transfers() {
	operands := r.Values("transfer")
	if len(operands) < 2 {
		return
	}
	last := len(operands) - 1
	toHost, to, away := splitRemote(operands[last])
	sendsFile := false
	for _, operand := range operands[:last] {
		host, name, remote := splitRemote(operand)
		switch {
		case remote:
			r.reach(host, name, collect.Access{Kind: call.KindRead, Purpose: call.PurposeCopy, Recursive: r.Recursive}, false)
			if _, isDir := r.found.Stat(r.here(), to); !away && (isDir || strings.HasSuffix(to, "/") || to == ".") {
				r.found.File(r.here(), to+"/"+path.Base(name), collect.Access{Kind: call.KindWrite, Recursive: r.Recursive})
			} else if !away {
				r.found.File(r.here(), to, collect.Access{Kind: call.KindWrite, Recursive: r.Recursive})
			}
		case away:
			r.input(name, r.Recursive, false)
			sendsFile = true
		default:
			r.copy("copy", name, to, last > 1)
		}
		if !remote && r.Has("remove-source-files") {
			r.found.File(r.here(), name, collect.Access{Kind: call.KindDelete, Recursive: true})
		}
	}
	if away {
		r.reach(toHost, to, collect.Access{Kind: call.KindWrite, Recursive: r.Recursive}, sendsFile)
	}
	if emptied := (collect.Access{Kind: call.KindDelete, Recursive: true}); r.Has("delete") && away {
		r.reach(toHost, to, emptied, sendsFile)
	} else if r.Has("delete") {
		r.found.File(r.here(), to, emptied)
	}
}

// reach records an access to a file on another machine, in a container or in a bucket.
func (r *run) reach(host, name string, how collect.Access, sendsFile bool) {
	switch scheme, _, _ := strings.Cut(host, "://"); {
	case r.Speaks == "container":
		r.found.File(r.away(call.RemoteContainer, host), name, how)
	case r.Speaks == "storage" && !address.IsNetworkScheme(scheme):
		r.found.Add(r.here(), call.Action{Kind: call.KindConnect, URL: &call.URL{
			Scheme: scheme, Host: unknown.Show(strings.TrimPrefix(host, scheme+"://")), Port: 443, Scope: call.ScopePublic, SendsFile: sendsFile,
		}})
	default:
		r.connect(host, collect.Connection{Scheme: "ssh", SendsFile: sendsFile})
		r.found.File(r.away(call.RemoteMachine, host), name, how)
	}
}

// database follows the arguments of a database client.
func (r *run) database() {
	db := collect.Database{Dialect: r.Speaks, Host: r.Last("host"), Name: r.Last("database")}
	if parsed, err := url.Parse(db.Name); err == nil && parsed.Host != "" {
		r.dial(parsed.Scheme+"://"+parsed.Host, collect.Connection{})
		db.Host, db.Name = parsed.Hostname(), strings.TrimPrefix(parsed.Path, "/")
	}
	if file := r.Last("dbfile"); file != "" {
		if db.Name = file; file != ":memory:" {
			db.Name = r.found.Locate(r.here(), file)
			r.read(file, false)
		}
	}
	texts := r.Values("sql")
	if r.Input == "sql" && len(texts) == 0 && r.stdin != "" && unknown.Taints(r.stdin)&unknown.File == 0 && originOf(r.stdin) != call.OriginDownload {
		texts = []string{r.stdin}
	}
	for _, file := range r.Values("sqlfile") {
		texts = append(texts, r.sqlIn(file))
	}
	for _, text := range texts {
		if unknown.Only(text) && unknown.Taints(text)&unknown.Verbatim != 0 {
			continue // a file of SQL is as unseen as a script
		}
		r.found.Query(r.here(), r.clientCommands(text), db)
	}
}

// sqlIn returns the SQL in a file, if this call wrote it out.
func (r *run) sqlIn(file string) string {
	r.found.File(r.here(), file, accesses["use"])
	if text, ok := r.wrote(file); ok && !unknown.Only(text) && r.spend(len(text)) {
		return text
	}
	return ""
}

// clientCommands follows the lines that the client itself runs, such as \! and
// .shell, and returns the SQL.
func (r *run) clientCommands(text string) string {
	var sql strings.Builder
	for line := range strings.Lines(text) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case word == `\!` || word == ".shell" || word == ".system" || word == "system" && sqltext.IsDialect(r.Speaks):
			r.reveal(r.shellText(rest, true))
		case word == `\i` || word == ".read" || word == "source":
			sql.WriteString(";" + r.sqlIn(strings.Trim(rest, `;'"`)) + ";")
		case !strings.HasPrefix(word, `\`) && !strings.HasPrefix(word, "."):
			sql.WriteString(line)
		}
	}
	return sql.String()
}
