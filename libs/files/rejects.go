package files

import (
	"github.com/wick/wick/internal/fileio/text"
	"github.com/wick/wick/libs/rdd"
)

// Rejects makes [CSV] and [JSONL] set bad rows aside in the new folder dir, and go on. JSONL[Reject] reads
// that folder, and the Dataset's counter "rejected" counts the rows that an action passed over.
//
// The folder is written and committed before the first record is read, by a pass of its own over the
// input, so it holds each bad row once. A value that is ambiguous, or a record past [MaxRecordSize], still
// fails the job. If the reader is given [Replace] too, the folder need not be new.
func Rejects(dir string) rdd.Option { return rdd.Option(text.RejectsOption.With(dir)) }

// Reject is a row that [Rejects] set aside.
type Reject struct {
	Path string `json:"path"`
	Line int64  `json:"line"` // on which the row starts, from 1
	// Column and Value are empty if the fault is in the row as a whole.
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	// Text is the whole row. A byte that is not UTF-8 is spelled \xNN.
	Text string `json:"text"`
}
