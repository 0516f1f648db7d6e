package files

import (
	"slices"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/libs/rdd"
)

// SplitSize sets about how many bytes of input go into a partition. Without it, every core gets the same
// number of equal partitions, of 64 KiB to about 128 MiB.
func SplitSize(bytes int64) rdd.Option { return rdd.Option(fileio.SplitSizeOption.With(bytes)) }

// Recursive reads the folders inside a folder too. Without it they are an error, except for those named
// key=value.
func Recursive() rdd.Option { return rdd.Option(fileio.RecursiveOption.With(true)) }

// AllowMissing takes a path that is not there, or a glob that matches nothing, as empty. The job's summary counts
// them. The folder of an unfinished write is still an error, and so is a bucket that does not exist.
//
// A write refuses to replace data if a missing input has left it with no record, or with no input at all.
func AllowMissing() rdd.Option { return rdd.Option(fileio.AllowMissingOption.With(true)) }

// MaxRecordSize sets the size past which a line, a row or a whole file fails the job. By default that is
// 64 MiB, or a third of a task's memory if that is less. It can be raised to two thirds, and to 1 GiB at most.
func MaxRecordSize(bytes int64) rdd.Option { return rdd.Option(text.MaxRecordSizeOption.With(bytes)) }

// Encoding names the encoding of input that has no byte order mark, as a web page would:
// "windows-1252", "shift_jis", "utf-16le". Naming "utf-8" makes a row with other bytes a bad row, which
// [Rejects] can set aside.
func Encoding(name string) rdd.Option { return rdd.Option(text.EncodingOption.With(name)) }

// AllowDamagedText makes [Text] and [WholeText] read bytes that are not valid in UTF-16, or in another encoding
// that they decode, as U+FFFD. Without it that character fails the job.
func AllowDamagedText() rdd.Option { return rdd.Option(text.AllowDamageOption.With(true)) }

// Gzip compresses what is written with gzip. Readers need no option.
func Gzip() rdd.Option { return rdd.Option(fileio.CompressOption.With(fileio.Gzip)) }

// Zstd compresses what is written with Zstandard. Readers need no option.
func Zstd() rdd.Option { return rdd.Option(fileio.CompressOption.With(fileio.Zstd)) }

// PartitionBy writes each record into folders named after its values in these columns, such as
// year=2024/country=NO. A reader fills the fields from the folders' names again.
//
// Each partition makes one file in every folder for which it has records. A null and an empty string share one
// folder, as in Spark, so an empty string in a field that can be null, such as a *string, fails the job.
func PartitionBy(columns ...string) rdd.Option {
	return rdd.Option(fileio.PartitionByOption.With(slices.Clone(columns)))
}

// Replace lets a write take the place of all that its folder holds. The old files go only once the new
// ones have committed, so a write that fails or is killed leaves them, and a pipeline may read the folder
// that it replaces. The names of the parts get a random tag, as in part-00000-k3v7q2mzx4ab.csv.
//
// On a reader, it applies to the folder of [Rejects] or [RejectFiles].
func Replace() rdd.Option { return rdd.Option(fileio.ReplaceOption.With(true)) }

// ReplaceFolders is [Replace] for only those key=value folders of [PartitionBy] that get a record, however
// their names spell the value. The others stay as they are.
func ReplaceFolders() rdd.Option { return rdd.Option(fileio.ReplaceFoldersOption.With(true)) }

// Resumable commits each partition as it finishes, and keeps it if the write fails or is killed. The next
// write to the folder runs only the missing partitions, so its counters cover only those.
//
// The folder's _MANIFEST.json records the build of the program, the pipelines' arguments, operators and input
// files, and a write that differs in any is refused. If another build would make the same parts, set
// WICK_RESUME_ACCEPT as the refusal says. It cannot see a change to what your functions read. Give the source
// [rdd.Partitions] or [SplitSize], or the partitions depend on the number of cores.
func Resumable() rdd.Option { return rdd.Option(fileio.ResumableOption.With(true)) }
