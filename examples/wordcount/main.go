// Command wordcount counts the words in text files.
//
//	wordcount [-top N] [-out DIR] PATTERN
//
// It prints the most frequent words. With -out it also writes every word and its count to DIR.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

type count = rdd.Pair[string, int64]

var countWords = rdd.Define("count words", func(p *rdd.Plan, pattern string) rdd.RDD[count] {
	words := rdd.FlatMap(files.Text(p, pattern), func(line string, emit func(string)) {
		for word := range strings.FieldsSeq(line) {
			emit(word)
		}
	})
	return rdd.CountByValue(words)
})

type output struct {
	Counts rdd.Dataset[count]
	Dir    string
}

var writeCounts = rdd.Define("write counts", func(p *rdd.Plan, out output) rdd.RDD[files.Part] {
	lines := rdd.Map(out.Counts.In(p), func(c count) string { return c.Key + "\t" + strconv.FormatInt(c.Value, 10) })
	return files.WriteText(lines, out.Dir)
})

type ranking struct {
	Counts rdd.Dataset[count]
	Length int
}

var rankWords = rdd.Define("rank words", func(p *rdd.Plan, r ranking) rdd.RDD[count] {
	return rdd.TakeOrdered(r.Counts.In(p), r.Length, func(a, b count) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key))
	})
})

func main() {
	top := flag.Int("top", 10, "how many words to print")
	dir := flag.String("out", "", "a new `folder` for all the counts")
	flag.Parse()

	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if flag.NArg() != 1 {
			return errors.New("usage: wordcount [-top N] [-out DIR] PATTERN")
		}
		// Both jobs read this Dataset, so the files are read and shuffled once.
		counts := countWords.On(s, flag.Arg(0))
		if *dir != "" {
			if err := writeCounts.On(s, output{counts, *dir}).Run(ctx); err != nil {
				return err
			}
		}
		best, err := rankWords.On(s, ranking{counts, *top}).Collect(ctx)
		for _, c := range best {
			fmt.Printf("%9d %s\n", c.Value, c.Key)
		}
		return err
	})
}
