//go:build engines

package engines

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
)

func TestSpark(t *testing.T) {
	s := startSpark(t)
	t.Run("the whole path", s.testWholePath)
	t.Run("through the gate", s.testGate)
	t.Run("a vector that another engine cannot read", s.testUnreadableVector)
	t.Run("faults", func(t *testing.T) { testFaults(t, "spark", s.read) })
	t.Run("each kind of repair", s.testKindsOfRepair)
	t.Run("random repairs", s.testRandomRepairs)
	t.Run("ClickHouse's append", s.testClickHouse)
	t.Run("each kind of commit to Java's catalog", s.testKindsOfCommit)
	t.Run("a repair of what Spark wrote", s.testRepairLosesNothing)
	t.Run("random lives", s.testLives)
	t.Run("other writers", s.testWriters)
}

// installed returns a path below the folder that holds the engines.
func installed(t *testing.T, path string) string {
	tools := os.Getenv("ICEVET_TOOLS")
	if tools == "" {
		t.Fatal("ICEVET_TOOLS is not set; `make test-engines` installs the engines and sets it")
	}
	return filepath.Join(tools, path)
}

// script returns a command that runs one of this package's programs in an empty folder. The runner's first word is
// a path below the folder of the engines.
func script(t *testing.T, runner []string, file string, args ...string) *exec.Cmd {
	here, err := os.Getwd()
	check(t, err)
	cmd := exec.Command(installed(t, runner[0]), slices.Concat(runner[1:], []string{filepath.Join(here, file)}, args)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "JAVA_HOME="+installed(t, "spark/lib/jvm"), "PATH="+installed(t, "spark/bin")+":"+os.Getenv("PATH"),
		"SPARK_HOME="+installed(t, pyspark), "SPARK_LOCAL_IP=127.0.0.1", "NO_GCE_CHECK=true", "TZ=UTC",
		"PYTHONPATH="+here, "PYTHONDONTWRITEBYTECODE=1", "DO_NOT_TRACK=1")
	return cmd
}

const pyspark = "spark/lib/python3.11/site-packages/pyspark"

// The Python beside Spark, Flink and an old ClickHouse, and that of the other engines.
var sparksPython, otherPython = []string{"spark/bin/python"}, []string{"others/bin/python"}

// served is a program of serve.py, which answers one call at a time.
type served struct{ url string }

func serve(t *testing.T, cmd func(port string) *exec.Cmd) served {
	port := clitest.FreePort(t)
	clitest.Start(t, cmd(port), port)
	return served{"http://127.0.0.1:" + port}
}

// spark is slow to start, so tests share one.
type spark struct{ served }

func startSpark(t *testing.T) spark {
	return spark{serve(t, func(port string) *exec.Cmd { return script(t, sparksPython, "spark/main.py", port) })}
}

type arguments = map[string]any

// try calls a Python function and stores what it returns in value, unless that is nil.
func (s served) try(function string, args arguments, value any) error {
	body, err := json.Marshal(args)
	if err == nil {
		body, err = request(http.MethodPost, s.url+"/"+function, string(body))
	}
	answer := struct {
		Value any
		Error string
	}{Value: value}
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	if answer.Error != "" {
		return errors.New(answer.Error)
	}
	return err
}

func (s served) call(t *testing.T, function string, args arguments, value any) {
	t.Helper()
	if err := s.try(function, args, value); err != nil {
		t.Fatalf("%s(%v): %v", function, args, err)
	}
}

// query returns the first column, with strings unquoted.
func (s spark) query(sql string) (values []string, err error) {
	var rows [][]json.RawMessage
	err = s.try("sql", arguments{"statement": sql}, &rows)
	for _, row := range rows {
		values = append(values, strings.Trim(string(row[0]), `"`))
	}
	return values, err
}

func (s spark) run(t *testing.T, format string, args ...any) []string {
	t.Helper()
	values, err := s.query(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatalf("%s: %v", fmt.Sprintf(format, args...), err)
	}
	return values
}

// wantIDs looks for want in a table's ids, as fmt prints a slice, or in the error's text.
func (s spark) wantIDs(t *testing.T, table, want string) {
	t.Helper()
	ids, err := s.query("SELECT id FROM " + table + " ORDER BY id")
	if got := fmt.Sprint(ids, err); !strings.Contains(got, want) {
		t.Errorf("Spark gives %s; want %s", got, want)
	}
}

// onGCS are the properties with which Iceberg's Java library stores in the embedded Cloud Storage.
func onGCS(gcs *embedded.GCS) map[string]string {
	return map[string]string{
		"io-impl": "org.apache.iceberg.gcp.gcs.GCSFileIO", "gcs.service.host": "http://" + gcs.Addr,
		"gcs.no-auth": "true", "gcs.project-id": "embedded",
	}
}

// startCatalog starts Java's REST catalog with the namespace s, and returns its URL. It stores in the bucket
// warehouse, or without one in a folder.
func startCatalog(t *testing.T, gcs *embedded.GCS) (url string) {
	port := clitest.FreePort(t)
	properties := map[string]string{"warehouse": t.TempDir()}
	if gcs != nil {
		properties = onGCS(gcs)
		properties["warehouse"] = "gs://warehouse"
	}
	args := []string{port, "uri=jdbc:sqlite:catalog.db", "clients=1", "jdbc.schema-version=V1"}
	for key, value := range properties {
		args = append(args, key+"="+value)
	}
	jars := []string{installed(t, "spark/jars/catalog/*"), installed(t, "spark/jars/iceberg-gcp-bundle.jar")}
	hadoop, err := filepath.Glob(installed(t, pyspark+"/jars/*"))
	check(t, err)
	hadoop = slices.DeleteFunc(hadoop, func(jar string) bool {
		return !strings.Contains(jar, "/hadoop-client-") && !strings.Contains(jar, "/commons-logging-")
	})
	java := []string{"spark/bin/java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", strings.Join(append(jars, hadoop...), ":")}
	clitest.Start(t, script(t, java, "java/Catalog.java", args...), port)

	url = "http://127.0.0.1:" + port
	_, err = request(http.MethodPost, url+"/v1/namespaces", `{"namespace":["s"]}`)
	check(t, err)
	return url
}

// useCatalog gives Spark a REST catalog. Spark keeps the first that it has used under a name.
func (s spark) useCatalog(t *testing.T, name, url string, gcs *embedded.GCS) {
	properties := onGCS(gcs)
	properties["type"], properties["uri"] = "rest", url
	s.call(t, "catalog", arguments{"name": name, "properties": properties}, nil)
}

// live takes a new table through a random life without imports or Flink, in which Spark must refuse no step.
func (s spark) live(t *testing.T, table string, seed, steps int) {
	t.Helper()
	var refused []string
	if s.call(t, "live", arguments{"table": table, "seed": seed, "steps": steps}, &refused); len(refused) > 0 {
		t.Errorf("Spark refused steps in the life of %s: %q", table, refused)
	}
}

func (s spark) read(metadata string, filters []string) []answer {
	rowIDs := strings.Contains(strings.Join(filters, " "), "_row_id")
	if err := s.try("view", arguments{"name": "t", "metadata": metadata, "row_ids": rowIDs}, nil); err != nil {
		return []answer{{Error: err.Error()}}
	}
	return askInSQL(s.query, "t", filters)
}
