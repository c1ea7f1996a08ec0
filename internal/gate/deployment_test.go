package gate

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestTheGateTakesTheManifestsVariables(t *testing.T) {
	unread := map[string]string{}
	manifest := string(must(os.ReadFile("../../cmd/icevet/kubernetes.yaml")))
	for _, m := range regexp.MustCompile(`name: (ICEVET_\w+), value: "(.*)"`).FindAllStringSubmatch(manifest, -1) {
		unread[m[1]] = m[2]
	}
	config, err := ParseConfig(FromEnvironment(func(name string) string {
		defer delete(unread, name)
		return unread[name]
	}))
	if err != nil {
		t.Fatal(err)
	}
	if len(unread) > 0 {
		t.Errorf("the gate has no such variables: %v", unread)
	}
	if !config.Observe {
		t.Error("the example must start by observing")
	}
}

// The gate ignores a variable that it does not know, so starting it would not show a wrong name.
func TestTheGateHasEachVariableThatTerraformSets(t *testing.T) {
	source := string(must(os.ReadFile("../../terraform/gate.tf")))
	assignments := regexp.MustCompile(`(?m)^ +(ICEVET_\w+) +=`).FindAllStringSubmatch(source, -1)
	if len(assignments) == 0 {
		t.Fatal("Terraform sets no variable")
	}
	for _, m := range assignments {
		name := m[1]
		if !slices.ContainsFunc(Settings, func(s Setting) bool { return s.Variable() == name }) {
			t.Errorf("the gate does not read %s", name)
		}
	}
}
