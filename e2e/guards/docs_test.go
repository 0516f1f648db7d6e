package guards

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func blocksOf(page, language string) (blocks []string) {
	for _, found := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, name := range filesEnding(t, ".md") {
		for _, found := range link.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(read(t, name), ""), -1) {
			target, anchor := name, found[2]
			if found[1] != "" {
				target = path.Join(path.Dir(name), found[1])
			}
			_, err := fs.Stat(tree, target)
			if err != nil || anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), func(h []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s has a dead link: %s", name, found[0])
			}
		}
	}
}

var (
	makeCall    = regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z0-9-]*)")
	natsctlCall = regexp.MustCompile("\\bnatsctl ([a-z]+)((?: [^\n#|)`]*)?)")
	longFlag    = regexp.MustCompile(` (--[a-z-]+)`)
)

// The reference is written from the binaries' help, so this holds the docs to them.
func TestCommandsAndTheirFlagsExist(t *testing.T) {
	makefile, reference := read(t, "Makefile")+read(t, "deploy/compose.mk"), read(t, "docs/commands.md")
	for _, name := range filesEnding(t, ".md") {
		page := read(t, name)
		scripts := regexp.MustCompile(`\\\n|#.*`).ReplaceAllString(strings.Join(blocksOf(page, "sh"), ""), "")
		commands := scripts + strings.Join(regexp.MustCompile("`(make|natsctl) [^`]*`").FindAllString(page, -1), "\n")
		for _, call := range makeCall.FindAllStringSubmatch(commands, -1) {
			if !strings.Contains(makefile, "\n"+call[1]+":") {
				t.Errorf("%s: the Makefile has no target %s", name, call[1])
			}
		}
		for _, call := range natsctlCall.FindAllStringSubmatch(commands, -1) {
			_, help, known := strings.Cut(reference, "\n## natsctl "+call[1]+"\n")
			if inner, _, _ := strings.Cut(strings.TrimSpace(call[2]), " "); strings.Contains(reference, "\n## natsctl "+call[1]+" "+inner+"\n") {
				_, help, _ = strings.Cut(reference, "\n## natsctl "+call[1]+" "+inner+"\n")
			}
			help, _, _ = strings.Cut(help, "\n## ")
			for _, flag := range longFlag.FindAllStringSubmatch(call[2], -1) {
				known = known && strings.Contains(help, flag[1]+" ")
			}
			if !known {
				t.Errorf("%s: no such command or flag: %s", name, call[0])
			}
		}
	}
}

// The docs' code may use these packages, and these variables in a statement.
var usable = []string{
	"cmp", "context", "database/sql", "fmt", "iter", "os", "strings", "testing", "time", "go.opentelemetry.io/otel",
	module + "/libs/files", module + "/libs/parquet", module + "/libs/rdd", module + "/libs/rddtest",
}

const statementFrame = `func _(ctx context.Context, s *rdd.Session, p *rdd.Plan, t *rdd.Task, d, dataset rdd.Dataset[float64]) error {
	{
%s
	}
	return nil
}
`

// sourceOf makes a file of a block, whose paragraphs are declarations or statements.
func sourceOf(block string) string {
	if strings.HasPrefix(block, "package ") {
		return block
	}
	var source strings.Builder
	source.WriteString("package main\n")
	for _, imported := range usable {
		fmt.Fprintf(&source, "import %q\n", imported)
	}
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(block, "…", ""), "\n\n") {
		if _, err := parser.ParseFile(token.NewFileSet(), "", "package main\n"+paragraph, 0); err != nil {
			paragraph = fmt.Sprintf(statementFrame, paragraph)
		}
		source.WriteString(paragraph + "\n")
	}
	return source.String()
}

// compiled imports the usable packages from Go's build cache.
func compiled(t *testing.T, positions *token.FileSet) types.Importer {
	listed, err := exec.Command("go", append([]string{"list", "-export", "-f", "{{.ImportPath}}={{.Export}}"}, usable...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[name] = file
	}
	return importer.ForCompiler(positions, "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })
}

// A block is either quoted from an example, or compiles with its page's others. A page with no word
// count of its own may use the guide's.
func TestCodeInTheDocsCompiles(t *testing.T) {
	var examples strings.Builder
	for _, name := range filesEnding(t, "/main.go") {
		if within(name, "examples") {
			examples.WriteString(regexp.MustCompile(`(?m)^\s*//.*\n| +//.*`).ReplaceAllString(read(t, name), ""))
		}
	}
	positions := token.NewFileSet()
	config := types.Config{
		Importer: compiled(t, positions),
		Error: func(err error) {
			if text := err.Error(); !strings.Contains(text, "and not used") {
				t.Error(text)
			}
		},
	}
	for _, name := range filesEnding(t, ".md") {
		page := read(t, name)
		blocks := blocksOf(page, "go")
		if !strings.Contains(page, "var wordCount") {
			blocks = append(blocks, blocksOf(read(t, "docs/guide.md"), "go")[0])
		}
		var files []*ast.File
		for i, block := range blocks {
			if strings.Contains(examples.String(), block) {
				continue
			}
			file, err := parser.ParseFile(positions, fmt.Sprintf("%s, block %d", name, i+1), sourceOf(block), 0)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		_, _ = config.Check("main", positions, files, nil)
	}
}
