package input

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func open(t *testing.T, scale float64) Set {
	t.Helper()
	s, err := Open(t.TempDir(), scale)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The recorded answers, and every figure that has been published, rest on these bytes.
func TestBytesNeverChange(t *testing.T) {
	s := open(t, 0.01)
	for name, want := range map[string]string{
		"corpus.txt":    "b6cd6a5a39464e7a5a9c887484986cf87037ff2412cfae7245982cfc762980b3",
		"edges.txt":     "98441b4404e053e80d72ce0ca65e6c234d01d1af8c12b1512add9e062670d5b6",
		"records.txt":   "c3fbc4092031668847e6e30aa206524b61d5f085bc64d3c6d97afcebbc3dff80",
		"customers.csv": "ddca180c35b325218d556f816e3c9a5b2a36279e42f1d277c3e1d01af9d77cea",
		"orders.csv":    "ba39d17199a38d2ccd8d1fd24c38c79b75fadf6f699383305e3b7279ee7b533d",
	} {
		if got := fmt.Sprintf("%x", sha256.Sum256(read(t, s.Dir, name))); got != want {
			t.Errorf("%s has the SHA-256 %s, want %s", name, got, want)
		}
	}
}

func TestFolderOfAnotherScaleIsRefused(t *testing.T) {
	_, err := Open(open(t, MinScale).Dir, 0.01)
	if want := "scale 0.001, not 0.01"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error that says %q", err, want)
	}
}

func TestSmallFilesHoldTheSameLines(t *testing.T) {
	s := open(t, MinScale)
	small, err := s.SmallFiles(100)
	if err != nil {
		t.Fatal(err)
	}
	var joined []byte
	for i := range 100 {
		text := read(t, small.Dir, "corpus.txt", fmt.Sprintf("%07d.txt", i))
		if !bytes.HasSuffix(text, []byte("\n")) {
			t.Errorf("file %d is empty or ends inside a line", i)
		}
		joined = append(joined, text...)
	}
	if !bytes.Equal(joined, read(t, s.Dir, "corpus.txt")) {
		t.Error("the small files differ from the corpus")
	}
}
