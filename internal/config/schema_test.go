package config

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// schemaCheck returns a function that holds the text of a config against the schema.
func schemaCheck(t *testing.T) func(text string) error {
	schema, err := jsonschema.NewCompiler().Compile("../../deploy/config.schema.json")
	stage.Must(t, err)
	return func(text string) error {
		var value any // of whatever shape the text has
		stage.Must(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
}

func TestTheSchemaAdmitsEveryShippedConfig(t *testing.T) {
	check := schemaCheck(t)
	documented := regexp.MustCompile("(?s)```yaml\n((?:#[^\n]*\n)*(?:trees|orphans|process_names):.*?)```")
	for _, path := range []string{
		"deploy/config.example.yml", "deploy/packages/config.yml", "deploy/windows/config.yml",
		"docs/configuration.md", "docs/groups.md", "docs/containment.md",
	} {
		file, err := os.ReadFile("../../" + path)
		stage.Must(t, err)
		text := string(file)
		if strings.HasSuffix(path, ".md") {
			text = documented.FindStringSubmatch(text)[1]
		}
		if _, err := Parse([]byte(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		if err := check(text); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// randomConfig writes configs with the keys of the parser's own types, so a new key needs its place in the schema.
type randomConfig struct{ *rand.Rand }

func (r randomConfig) pick(choices ...string) string { return choices[r.IntN(len(choices))] }

func (r randomConfig) value(key string, of reflect.Type) string {
	if r.IntN(12) == 0 {
		return r.pick("null", `""`, `" "`, "[]", "{}", "7", "0", "true", "no", "x", "[x, 7]", `[""]`, "[[x]]", "{x: y}")
	}
	switch {
	case key == "process_names":
		return "[" + r.value("", reflect.TypeFor[groupEntry]()) + "]"
	case key == "confirm":
		return r.pick("900ms", "1h30m", "1.5s", ".5s", "0", "2", "-1s", "2 s", "1d", "s")
	case key == "cgroup" && of.Kind() == reflect.String:
		return r.pick("/a/b.service", "a..b", "/a/../b", "/a/*", "/sys/fs/cgroup/a")
	case of == reflect.TypeFor[yaml.Node]():
		return r.pick("a", "[a, b]")
	case of.Kind() == reflect.String:
		return r.pick("a", "a", "a", `"{{.Comm}}"`)
	case of.Kind() == reflect.Bool:
		return r.pick("true", "false")
	case of.Kind() == reflect.Pointer:
		return r.value(key, of.Elem())
	case of.Kind() == reflect.Slice: // of one, since no schema can say that names must differ
		return "[" + r.value(key, of.Elem()) + "]"
	}
	var pairs []string
	for field := range of.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && (r.IntN(3) == 0 || key == "name" && r.IntN(4) > 0) {
			pairs = append(pairs, fmt.Sprintf("%s: %s", key, r.value(key, field.Type)))
		}
	}
	if r.IntN(20) == 0 {
		pairs = append(pairs, "typo: a")
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	check, random := schemaCheck(t), randomConfig{rand.New(rand.NewPCG(1, 2))}
	seen := map[bool]int{}
	for range 10_000 {
		text := random.value("", reflect.TypeFor[document]())
		c, parseErr := Parse([]byte(text))
		// The parser only warns of an unknown key in a file of process-exporter. An editor should still mark it.
		good := parseErr == nil && !slices.ContainsFunc(c.Warnings, func(w Warning) bool { return strings.Contains(w.Text, "unknown key") })
		if schemaErr := check(text); good != (schemaErr == nil) {
			t.Fatalf("%s\nthe parser: %v\nthe schema: %v", text, parseErr, schemaErr)
		}
		seen[good]++
	}
	if min(seen[true], seen[false]) < 2000 {
		t.Errorf("too few configs are good, or too few are bad: %v", seen)
	}
}
