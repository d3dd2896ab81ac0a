package config

import (
	"errors"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-playground/validator/v10"
)

// IsVariableName reports whether name can be that of an environment variable.
func IsVariableName(name string) bool {
	return regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`).MatchString(name)
}

// isOneFolder is false for a variable, ~user, a wildcard or a list, which Path would take literally.
func isOneFolder(path string) bool {
	return !regexp.MustCompile(`\$[\w{(]|%\w+%|^~[^/]|\*|,\s*[~/]`).MatchString(path)
}

func validate(c *Config) error {
	v := validator.New(validator.WithRequiredStructEnabled())
	v.RegisterTagNameFunc(func(field reflect.StructField) string { return field.Tag.Get("json") })
	err := errors.Join(
		v.RegisterValidation("variable", func(field validator.FieldLevel) bool { return IsVariableName(field.Field().String()) }),
		v.RegisterValidation("folder", func(field validator.FieldLevel) bool { return isOneFolder(field.Field().String()) }))
	if err == nil {
		err = v.Struct(c)
	}
	problems, ok := errors.AsType[validator.ValidationErrors](err)
	if !ok {
		return err
	}
	problem := problems[0]
	_, name, _ := strings.Cut(problem.Namespace(), ".")
	name = strings.TrimPrefix(name, "Storage.")
	at := jsontext.Pointer("/" + strings.NewReplacer(".", "/", "[", "/", "]", "").Replace(name))
	if _, present := problem.Value().(string); !present {
		at = at.Parent()
	}
	remedies := map[string]string{
		"required": "is missing or empty; give it a value",
		"oneof":    "has an unknown value; use one of " + strings.ReplaceAll(problem.Param(), " ", ", "),
		"http_url": "is no URL; write it as https://host:port",
		"min":      "is too small; use at least " + problem.Param(),
		"max":      "is too large; use at most " + problem.Param(),
		"folder":   "would never match, since only ~/ is expanded; write each folder out, as in [~/notes, /srv/data]",
		"variable": "cannot be a variable's name; use letters, digits and _",
	}
	if remedy, ok := remedies[problem.Tag()]; ok {
		return c.doc.Errorf(at, "%s %s", name, remedy)
	}
	return c.doc.Errorf(at, "%s must meet %s %s; see docs/configuration.md", name, problem.Tag(), problem.Param())
}
