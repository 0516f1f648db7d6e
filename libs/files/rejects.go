package files

import (
	"github.com/wick/wick/internal/data/rejects"
	"github.com/wick/wick/libs/rdd"
)

// Rejects makes [CSV], [JSONL] and parquet.Read set bad rows aside in the new folder dir, and go on. JSONL[Reject] reads
// that folder, and the Dataset's counter "rejected" counts the rows that an action passed over.
//
// The folder holds each bad row of the whole input once. It is committed before any write of the first action
// that needs the reader, and before that action returns, unless it is cancelled. It may hold no input or other
// output of the job. If the reader is given [Replace] too, the folder need not be new, but must hold nothing but rejects.
//
// The job fails, before the folder or any write commits, if the reader rejects over 100 rows and over a tenth
// of its rows, or if it rejects every row and the job would replace data; see [MaxRejectShare]. A value that
// is ambiguous, or a record past [MaxRecordSize], fails it too.
func Rejects(dir string) rdd.Option { return rdd.Option(rejects.Option.With(dir)) }

// RejectFiles makes a reader leave out each file that is cut short or corrupt, and go on. None of that file's
// records is yielded. The file stays where it is, and the new folder dir gets a [Reject] with its path and the reason.
// Every reader of files but [WholeBytes] takes it. If the reader has [Rejects] too, give both the same folder.
//
// It takes a pass of its own over compressed files, Parquet files and JSON that is not in lines, before any record
// is yielded. The ceiling of [Rejects] holds for files as it does for rows.
func RejectFiles(dir string) rdd.Option { return rdd.Option(rejects.FilesOption.With(dir)) }

// MaxRejectShare sets the share of its rows, from 0 to 1, that a reader with [Rejects] may set aside, and of
// its files for [RejectFiles]. It is 0.1 by default. Up to 100 pass whatever their share.
//
// 1 lifts the ceiling altogether: a job that rejects every row may then replace a table with an empty one.
func MaxRejectShare(share float64) rdd.Option {
	return rdd.Option(rejects.MaxShareOption.With(share))
}

// Reject is a row that [Rejects] set aside, or a file that [RejectFiles] did, which has only Path and Reason.
type Reject struct {
	Path string `json:"path"`
	Line int64  `json:"line"` // on which the row starts, from 1; in Parquet, the row's number in its file
	// Column and Value are empty if the fault is in the row as a whole.
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	// Text is the whole row, or empty in Parquet. A byte that is not UTF-8 is spelled \xNN.
	Text string `json:"text"`
}
