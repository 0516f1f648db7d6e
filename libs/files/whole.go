package files

import (
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/libs/rdd"
)

// WholeText yields the full path and the text of each file, empty ones too. The text is decompressed and
// decoded as by [Text], and keeps its line endings.
//
// It also takes [Encoding], [AllowDamagedText] and [RejectFiles].
func WholeText(p *rdd.Plan, pattern string, opts ...rdd.Option) rdd.RDD[rdd.Pair[string, string]] {
	n := declareReader(p, "WholeText", opts)
	return read[rdd.Pair[string, string]](n, pattern, text.WholeText(n, rdd.KV[string, string]))
}

// WholeBytes yields the full path and the bytes of each file, empty ones too, as they are stored.
func WholeBytes(p *rdd.Plan, pattern string, opts ...rdd.Option) rdd.RDD[rdd.Pair[string, []byte]] {
	n := declareReader(p, "WholeBytes", opts)
	return read[rdd.Pair[string, []byte]](n, pattern, text.WholeBytes(text.MaxRecordOf(n), rdd.KV[string, []byte]))
}
