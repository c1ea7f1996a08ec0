package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const inputsPath = "docs/inputs.md"

const inputsHead = `# Terraform's inputs and outputs

<!-- Written by ` + "`make docs`" + ` from terraform/. Edit the descriptions there. -->

Only ` + "`project_id` and `warehouse_buckets`" + ` are required. [Getting started](start.md) has those that most deployments set.
`

// These rely on the layout that `terraform fmt` gives, which TestModule checks.
var (
	headingOrVariable = regexp.MustCompile(`(?ms)^# ([^\n]+)$|^variable "(\w+)" \{$(.*?)^\}$`)
	outputBlock       = regexp.MustCompile(`(?ms)^output "(\w+)" \{$(.*?)^\}$`)
	attributeLine     = regexp.MustCompile(`(?m)^    (\w+) += (?:optional\([\w()]+, (.+?)\)|\w+) +# (.+)$`)
)

// argument returns the text of a block's argument, or "" if it has none of that name.
func argument(block, name string) string {
	m := regexp.MustCompile(`(?m)^  ` + name + ` += (.+)$`).FindStringSubmatch(block)
	if m == nil {
		return ""
	}
	return m[1]
}

func description(t *testing.T, block string) string {
	return must(strconv.Unquote(argument(block, "description")))(t)
}

func inputRow(name, value, meaning string) string {
	switch value {
	case "":
		value = "required"
	case "null", `""`, "[]", "{}":
		value = ""
	default:
		value = "`" + value + "`"
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", name, value, meaning)
}

// inputsPage has a section for each comment between the variables, and a row for each attribute with a comment.
func inputsPage(t *testing.T) string {
	var page strings.Builder
	page.WriteString(inputsHead)
	for _, file := range []string{
		"variables.tf", "variables-slack.tf", "variables-function.tf", "variables-audit.tf", "variables-incidents.tf", "variables-gate.tf",
	} {
		for _, m := range headingOrVariable.FindAllStringSubmatch(string(read(t, "terraform/"+file)), -1) {
			heading, name, block := m[1], m[2], m[3]
			if heading != "" {
				fmt.Fprintf(&page, "\n## %s\n\n| Input | Default | Meaning |\n|---|---|---|\n", heading)
				continue
			}
			page.WriteString(inputRow(name, argument(block, "default"), description(t, block)))
			for _, attribute := range attributeLine.FindAllStringSubmatch(block, -1) {
				page.WriteString(inputRow(name+"."+attribute[1], attribute[2], attribute[3]))
			}
		}
	}
	page.WriteString("\n## Outputs\n\n| Output | Value |\n|---|---|\n")
	for _, m := range outputBlock.FindAllStringSubmatch(string(read(t, "terraform/outputs.tf")), -1) {
		fmt.Fprintf(&page, "| `%s` | %s |\n", m[1], description(t, m[2]))
	}
	return page.String()
}

func TestInputsPageIsWrittenFromTheModule(t *testing.T) {
	want := inputsPage(t)
	if *update {
		check(t, os.WriteFile(filepath.Join(checkout, inputsPath), []byte(want), 0o644))
	}
	if diff := cmp.Diff(want, string(read(t, inputsPath))); diff != "" {
		t.Errorf("%s is stale; run `make docs` (-want +got):\n%s", inputsPath, diff)
	}

	var module []byte
	for _, file := range must(filepath.Glob(checkout + "/terraform/*.tf"))(t) {
		module = append(module, must(os.ReadFile(file))(t)...)
	}
	declared := matches(`(?m)^(?:variable|output) "(\w+)"`, module)
	if diff := cmp.Diff(declared, matches("(?m)^\\| `(\\w+)` \\|", []byte(want))); diff != "" {
		t.Errorf("the page misses part of the module (-declared +listed):\n%s", diff)
	}
}
