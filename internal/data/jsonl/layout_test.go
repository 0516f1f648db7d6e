package jsonl

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

// textsIn returns the texts of a file's records, as far as they can be told apart.
func textsIn(t *testing.T, l layout, dir, content string) (texts []string, err error) {
	if err := os.WriteFile(filepath.Join(dir, "in"), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	files, err := fileio.List(t.Context(), dir, "in", false)
	if err != nil {
		t.Fatal(err)
	}
	err = l.each(&graph.Task{Ctx: t.Context(), Memory: memory.NewBudget(1<<26, "")}, files[0], func(value string) bool {
		texts = append(texts, value)
		return true
	})
	return texts, err
}

func TestAnyRecordsAreFoundInAnyLayoutAndDamageIsNeverQuiet(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(400) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		records := make([]string, 1+g.IntN(5))
		for i := range records {
			records[i] = "{" + g.member("a", g.value(reflect.TypeFor[any](), 4)) + g.space() + "}"
		}
		list := "[" + g.space() + strings.Join(records, g.space()+","+g.space()) + g.space() + "]"
		wrapped := "{" + g.member("x", g.value(reflect.TypeFor[any](), 4)) + "," + g.member("in", list) + g.space() + "}"
		for content, l := range map[string]layout{list: {opensLists: true}, wrapped: {opensLists: true, told: true, keys: []string{"in"}}} {
			if got, err := textsIn(t, l, dir, content); err != nil || !slices.Equal(got, records) {
				t.Fatalf("%q: got %q, %v", content, got, err)
			}
			// What is left after a cut is an error or a bad row, and never fewer good records.
			cut := content[:1+g.IntN(len(content)-1)]
			if got, err := textsIn(t, l, dir, cut); err == nil && !slices.ContainsFunc(got, func(s string) bool { return !json.Valid([]byte(s)) }) {
				t.Fatalf("%q: got %q", cut, got)
			}
			if _, err := textsIn(t, l, dir, g.mutated(g.mutated(content))); err != nil && !graph.IsFinal(err) {
				t.Fatal(err)
			}
		}
	}
}
