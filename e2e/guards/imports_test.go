package guards

import (
	"fmt"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
	"testing"
)

// mayImport is the one statement of what each folder's source may import from the project, besides its own
// packages and bus/wire. The longest folder that holds a file decides. Tests may import anything.
var mayImport = map[string]string{
	"bus":      "internal/base",
	"bus/wire": "",

	"internal/base":     "",
	"internal/testutil": "",
	"internal/config":   "internal/base",
	"internal/report":   "internal/base internal/config",
	"internal/spark":    "internal/base internal/config",
	"internal/client":   "internal/base internal/config bus",
	"internal/daemon":   "internal/base bus internal/client/credsfile internal/node/blocks",
	"internal/node":     "internal/base internal/config bus internal/client/program internal/daemon/monitoring",
	"internal/cli":      shared,

	"internal/cli/inspect": "internal/data internal/engine/graph internal/engine/memory internal/report/display",

	"internal/data":         "internal/base internal/engine/graph internal/engine/codec internal/engine/memory",
	"internal/data/storage": "internal/base",

	"internal/engine":         "internal/base internal/config internal/data/storage internal/node/blocks internal/node/child",
	"internal/engine/runtime": "internal/engine internal/data/storage " + shared,

	// The schedulers are pure, so they reach neither NATS nor a file.
	"internal/engine/scheduler": "",
	"services/am/allocator":     "internal/config",
	"services/rm/scheduler":     "internal/config",

	// No service imports another, or the engine.
	"services/am":       shared,
	"services/executor": shared,
	"services/k8s":      shared,
	"services/nm":       shared,
	"services/rm":       shared,
	"services/web":      shared,

	"cmd":      "internal/cli " + shared,
	"libs":     "bus internal/client internal/config internal/data internal/engine",
	"examples": "libs",
	"bench":    "libs internal",
	"e2e":      "libs internal bus services",
}

const shared = "bus internal/base internal/config internal/client internal/daemon internal/node internal/report internal/spark"

// onlyFor names the folders that alone may import each heavy dependency, so that no other binary links it.
var onlyFor = map[string]string{
	"github.com/nats-io/nats.go":                    "bus",
	"github.com/ThreeDotsLabs":                      "bus",
	"github.com/parquet-go":                         "internal/data/parquet",
	module + "/internal/data/parquet":               "libs/parquet internal/cli/inspect",
	"github.com/axiomhq":                            "internal/engine/operators/sketching",
	"github.com/DataDog":                            "internal/engine/operators/sketching",
	module + "/internal/engine/operators/sketching": "libs/approx",
	"golang.org/x/tools":                            "internal/cli/vet",
	"k8s.io":                                        "services/k8s",
}

func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func withinAny(name, folders string) bool {
	return slices.ContainsFunc(strings.Fields(folders), func(folder string) bool { return within(name, folder) })
}

// forbidden says why a source file may not import a package, or nothing.
func forbidden(file, imported string) string {
	for dependency, folders := range onlyFor {
		if within(imported, dependency) && (!withinAny(file, folders) || within(file, "bus/wire")) {
			return fmt.Sprintf("only %s may", folders)
		}
	}
	own, ours := strings.CutPrefix(imported, module+"/")
	if !ours || own == "bus/wire" && !within(file, "examples") {
		return ""
	}
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		if allowed, listed := mayImport[folder]; listed {
			if withinAny(own, folder+" "+allowed) {
				return ""
			}
			return fmt.Sprintf("%s may import only [%s]", folder, allowed)
		}
	}
	return "its folder is not in mayImport"
}

func TestImportsRunOneWayAndEveryPackageSaysItsJob(t *testing.T) {
	described := map[string]bool{}
	for _, name := range filesEnding(t, ".go") {
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		folder := path.Dir(name)
		described[folder] = described[folder] || file.Doc != nil
		if strings.HasSuffix(name, "_test.go") || within(name, "internal") && strings.HasSuffix(folder, "test") {
			continue
		}
		for _, spec := range file.Imports {
			if why := forbidden(name, strings.Trim(spec.Path.Value, `"`)); why != "" {
				t.Errorf("%s imports %s, but %s", name, spec.Path.Value, why)
			}
		}
	}
	for folder, ok := range described {
		if !ok {
			t.Errorf("%s has no package comment", folder)
		}
	}
}

func TestTheRulesRefuseWhatTheyAreFor(t *testing.T) {
	for file, imported := range map[string]string{
		"services/rm/scheduler/a.go":  module + "/bus",
		"services/nm/a.go":            module + "/services/rm",
		"internal/engine/graph/a.go":  module + "/libs/rdd",
		"internal/loose/a.go":         module + "/internal/base/secret",
		"libs/files/a.go":             module + "/internal/data/parquet",
		"examples/wordcount/a.go":     module + "/bus/wire",
		"bus/wire/a.go":               "github.com/nats-io/nats.go",
		"internal/client/submit/a.go": "golang.org/x/tools/go/packages",
	} {
		if forbidden(file, imported) == "" {
			t.Errorf("%s may import %s", file, imported)
		}
	}
}
