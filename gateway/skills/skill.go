// Package skills loads and runs the tools that live in folders.
package skills

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/config"
	"claw/policies/actions"
	"claw/policies/actions/address"
	"claw/policies/call"
	"claw/policies/document"
)

// The formats.
const (
	FormatSchema   = "schema"
	FormatScripts  = "scripts"
	FormatMethods  = "methods"
	FormatManifest = "manifest"
	FormatYAML     = "skill.yaml"
	// FormatInstructions only tells an agent what to do, so it has no tool.
	FormatInstructions = "instructions"
)

// A Skill is a folder, in any of the formats.
type Skill struct {
	// Title is its name as written, and Name that as a tool's.
	Name, Title, Description string
	Format, Dir              string
	Wants                    Wants
	// Err is why it did not load. Warnings did not keep it from loading.
	Err      error
	Warnings []error

	// Terms and Secrets are what the operator gives it.
	Terms   config.Sandbox
	Secrets []string

	host   *Host
	strays []string
	doc    document.Document
	tools  func() ([]*Tool, error)
}

// Wants is what a skill declares. It can narrow what the operator allows, and never widen it.
type Wants struct {
	Permissions []string
	// Variables and Programs must be there, and one of AnyProgram.
	Variables, Programs, AnyProgram []string
	// Optional are secrets that it may ask for.
	Optional []string
	// Hosts, unless nil, are all that it connects to.
	Hosts []address.Pattern
	// Files says that it asks for the user's files, and ReadOnly that it only reads them.
	Files, ReadOnly bool
}

// A Tool is one thing that a skill can be called for.
type Tool struct {
	Name, Description string
	Schema            *actions.Schema
	Skill             *Skill
	// Selector finds this tool and no other: its name, or else skill.name.
	Selector string

	// invoke says how to make a call.
	invoke func(call.Call) (invocation, error)
}

// An invocation is a program of the skill's, and how to read what it prints.
type invocation struct {
	// argv starts with a file in the skill's folder, or with a program's name.
	argv  []string
	stdin any
	read  func(output) (jsontext.Value, error)
}

// Tools lists the skill's tools. For two formats that runs its code, in the sandbox.
func (s *Skill) Tools() ([]*Tool, error) {
	if s.Err != nil || s.tools == nil {
		return nil, s.Err
	}
	return s.tools()
}

func (s *Skill) runsCodeToList() bool { return s.Format == FormatMethods || s.Format == FormatManifest }

// oneTool makes the skill itself the tool.
func (s *Skill) oneTool(schema jsontext.Value, at jsontext.Pointer, invoke func(call.Call) (invocation, error)) error {
	parsed, err := actions.ParseSchema(schema)
	if err != nil || schema.Kind() != '{' {
		return s.doc.Errorf(at, "%s is no JSON Schema (%v); correct it, as in {type: object}", at.LastToken(), err)
	}
	tools := []*Tool{{Name: s.Name, Description: s.Description, Schema: parsed, Skill: s, Selector: s.Name, invoke: invoke}}
	s.tools = func() ([]*Tool, error) { return tools, nil }
	return nil
}

// setName keeps a name that suits a tool, and makes one of any other.
func (s *Skill) setName(title string) error {
	if title = strings.TrimSpace(title); title != "" {
		s.Title = title
	}
	slug := strings.Join(regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(s.Title), -1), "-")
	for _, s.Name = range []string{s.Title, slug, filepath.Base(s.Dir)} {
		if isToolName(s.Name) {
			return nil
		}
	}
	return s.doc.Errorf("/name", "the skill or its folder needs a name with Latin letters or digits, of at most 128; set name")
}

func isToolName(name string) bool {
	return name != "" && len(name) <= 128 && name[0] != '.' && !strings.Contains(name, "__") &&
		strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_.-") == ""
}

// Digest identifies the skill's code. An approval lapses when it changes.
func (s *Skill) Digest() (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(os.DirFS(s.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.IsDir() && slices.Contains([]string{".git", ".venv", "node_modules", "__pycache__"}, entry.Name()) {
			return fs.SkipDir
		}
		info, err := os.Stat(filepath.Join(s.Dir, path))
		if err != nil || !info.Mode().IsRegular() {
			return nil //nolint:nilerr // a link to nothing is no code
		}
		if !isCode(path, info) {
			return nil
		}
		text, err := os.ReadFile(filepath.Join(s.Dir, path))
		_, _ = fmt.Fprintf(hash, "%q %x\n", path, sha256.Sum256(text)) // a hash never fails
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// isCode leaves out the data that a skill on the host may write as it runs.
func isCode(path string, info fs.FileInfo) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return interpreters[extension] != "" || extension == "" || info.Mode()&0o111 != 0 || loaders[strings.ToLower(path)] != nil
}
