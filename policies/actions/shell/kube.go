package shell

import (
	"cmp"
	"strings"

	"claw/policies/actions/git"
	"claw/policies/actions/unknown"
	"claw/policies/call"
	"claw/policies/document"
)

// kubeconfig is the part of kubectl's configuration that names a target.
type kubeconfig struct {
	Current  string `json:"current-context"`
	Contexts []struct {
		Name    string `json:"name"`
		Context struct {
			Namespace string `json:"namespace"`
		} `json:"context"`
	} `json:"contexts"`
}

// kube finds the context and namespace that a command acts on.
func (r *run) kube() {
	if len(r.Operands) > 0 && (r.program == "kubectx" || r.Subcommand == "config use-context" || r.Subcommand == "config use") {
		r.implied.Context, r.implied.Namespace = r.Operands[0], ""
	} else if len(r.Operands) > 0 && r.program == "kubens" {
		r.implied.Namespace = r.Operands[0]
	} else if r.Subcommand == "config set-context" {
		r.implied.Namespace = r.Last("namespace")
	}
	given, stored := cmp.Or(r.found.Target, &call.Target{}), r.kubeconfig()
	context := cmp.Or(r.Last("context"), r.implied.Context, given.Context, stored.Current, "unknown")
	namespace := cmp.Or(r.Last("namespace"), r.implied.Namespace, given.Namespace)
	for _, c := range stored.Contexts {
		if c.Name == context {
			namespace = cmp.Or(namespace, c.Context.Namespace)
		}
	}
	if r.Has("all-namespaces") {
		namespace = "*"
	}
	if unknown.In(context) {
		context = "unknown"
	}
	r.facts.Target.Context, r.facts.Target.Namespace = context, unknown.Show(cmp.Or(namespace, "default"))
}

// kubeconfig merges the files in force. One that cannot be read leaves the
// context unknown.
func (r *run) kubeconfig() (merged kubeconfig) {
	if r.site.Remote != nil {
		return merged
	}
	files := cmp.Or(r.Last("kubeconfig"), strings.Join(r.vars["KUBECONFIG"], ""), "~/.kube/config")
	for name := range strings.SplitSeq(files, ":") {
		text := git.ReadSmall(r.found.Locate(r.here(), name))
		if !r.spend(16*len(text) + 1024) {
			break
		}
		var one kubeconfig
		if docs, _ := document.ParseYAML(name, []byte(text)); len(docs) == 1 && docs[0].DecodeKnown(&one) == nil {
			merged.Current, merged.Contexts = cmp.Or(merged.Current, one.Current), append(merged.Contexts, one.Contexts...)
		}
	}
	return merged
}
