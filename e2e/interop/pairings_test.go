//go:build interop

package interop

import (
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

const (
	nestedColumns = "Numbers Texts Grid Lookup Order"
	wickCodecs    = "gzip zstd"
)

// What a format or Wick's way of writing it cannot carry.
var (
	noEpoch     = lacks("only pandas' JSON has a time as a number", "Epoch")
	noBytes     = lacks("CSV has no bytes", "Bytes")
	noNaN       = lacks("JSON has no NaN or infinity, so Wick refuses to write them", "Endless")
	noBase64    = lacks("Wick has bytes in JSON as base64, and the peer does not", "Bytes")
	formulas    = alters("Wick escapes what a spreadsheet would evaluate", "Text", `"=1+1"`, `"'=1+1"`)
	flatCSV     = lacks("the peer's CSV has no nested values", nestedColumns)
	exponents   = alters("the peer writes a small decimal with an exponent, and a string keeps that", "Wide", `"0.0000000001"`, `"1E-10"`, `"0.0000000000"`, `"0E-10"`)
	emptyFolder = []limit{alters("empty text is filed with the nulls, since Spark fails on a folder with no value", "Place", `""`, "null")}
	goTime      = lacks("the peer does not read Go's durations", "Took")
)

var (
	pandasEmpty = alters("pandas' CSV does not tell empty text from a null", "Text", `""`, "null")
	pandasNaN   = alters("to pandas, NaN is a null", "Endless", `"nan"`, "null")
	pandasJSON  = []limit{
		noBase64,
		alters("pandas writes these as null", "Endless", `"nan"`, "null", `"inf"`, "null", `"-inf"`, "null"),
		alters("pandas writes ten decimals", "Float64", "2.2250738585072014e", "2.2250738590000002e", "3.3333333333333331e", "3.3333333329999998e"),
	}
)

var withPandas = []pairing{
	{peer: "pandas", format: "parquet", codecs: "gzip zstd brotli lz4", limits: []limit{noEpoch, pandasNaN}},
	{peer: "pandas", format: "parquet", folders: true},
	{peer: "pandas", format: "csv", codecs: "gz bz2 zst", limits: []limit{noEpoch, noBytes, exponents, pandasEmpty, pandasNaN}},
	{peer: "pandas", format: "json", variant: "columns", limits: []limit{noBase64, lacks("pandas fails on these as milliseconds", "Ancient")}, refusal: "has a JSON object that does not fit"},
	{peer: "pandas", format: "csv", variant: "xz", options: options{"compression": "xz"}, limits: []limit{noBytes}, refusal: "compressed with xz"},
	{
		peer: "pandas", format: "json", variant: "lines", codecs: "gz", options: options{"orient": "records", "lines": true},
		limits: append([]limit{
			lacks("pandas writes every time as milliseconds, for which Epoch has the tag", "Day Zoned Naive Nanos Ancient Order"),
			alters("pandas writes a duration as milliseconds and does not say so, and in JSON a number is nanoseconds", "Took",
				`"90000000000"`, `"90000"`, `"-1500000"`, `"-2"`, `"34563600000001000"`, `"34563600000"`),
		}, pandasJSON...),
	},
	{
		peer: "pandas", format: "json", variant: "array", options: options{"orient": "records", "date_format": "iso", "date_unit": "us"},
		limits: append([]limit{noEpoch, alters("date_unit ends at microseconds here", "Nanos", "456789", "456000", "999999999", "999999000")}, pandasJSON...),
	},

	{toPeer: true, peer: "pandas", format: "parquet", codecs: wickCodecs, options: options{"dtype_backend": "pyarrow"}},
	{toPeer: true, peer: "pandas", format: "parquet", folders: true, options: options{"dtype_backend": "pyarrow"}, limits: emptyFolder},
	{
		toPeer: true, peer: "pandas", format: "csv", codecs: wickCodecs, options: options{"keep_default_na": false, "na_values": []string{""}},
		limits: []limit{noEpoch, noBytes, flatCSV, formulas, pandasEmpty},
	},
	{
		toPeer: true, peer: "pandas", format: "json", codecs: wickCodecs, options: options{"lines": true, "dtype": false, "precise_float": true},
		limits: []limit{
			noEpoch, noNaN, noBase64, lacks("pandas rounds integers to floats in a column that has a null", "Int64 Uint64 Took"),
			lacks("pandas leaves a nested time as text", "Order"),
		},
	},
}

var withPyArrow = []pairing{
	{peer: "pyarrow", format: "parquet", codecs: "none gzip zstd brotli lz4", limits: []limit{noEpoch}},
	{peer: "pyarrow", format: "parquet", variant: "v2", options: options{"data_page_version": "2.0", "use_dictionary": false}, limits: []limit{noEpoch}},
	{peer: "pyarrow", format: "parquet", folders: true},
	{
		peer: "pyarrow", format: "csv", codecs: "gz bz2 zst",
		limits: []limit{noEpoch, noBytes, flatCSV, exponents, lacks("pyarrow writes a number with no unit, which Wick refuses", "Took")},
	},
	{peer: "pyarrow", format: "csv", folders: true},

	{toPeer: true, peer: "pyarrow", format: "parquet", codecs: wickCodecs},
	{toPeer: true, peer: "pyarrow", format: "parquet", folders: true, limits: emptyFolder},
	{
		toPeer: true, peer: "pyarrow", format: "csv", codecs: wickCodecs,
		options: options{"strings_can_be_null": true, "quoted_strings_can_be_null": false, "null_values": []string{""}},
		limits:  []limit{noEpoch, noBytes, flatCSV, formulas, goTime},
	},
	{toPeer: true, peer: "pyarrow", format: "csv", folders: true, limits: emptyFolder},
	{
		toPeer: true, peer: "pyarrow", format: "json", codecs: wickCodecs,
		limits: []limit{noEpoch, noNaN, noBase64, lacks("pyarrow reads no maps from JSON", "Lookup")},
	},
	{toPeer: true, peer: "pyarrow", format: "json", folders: true}, // from the lines, which repeat the folders' values
}

var withDuckDB = []pairing{
	{
		peer: "duckdb", format: "parquet", codecs: "uncompressed gzip zstd brotli lz4_raw",
		limits: []limit{noEpoch, lacks("Parquet's INTERVAL has no sign and no microseconds", "Took")},
	},
	{peer: "duckdb", format: "parquet", folders: true},
	{peer: "duckdb", format: "csv", codecs: "gz zst", limits: []limit{noEpoch, noBytes}},
	{peer: "duckdb", format: "csv", folders: true},
	{peer: "duckdb", format: "json", codecs: "gz zst", limits: []limit{noEpoch, noBase64}},
	{peer: "duckdb", format: "json", variant: "array", options: options{"ARRAY": true}, limits: []limit{noEpoch, noBase64}},

	{toPeer: true, peer: "duckdb", format: "parquet", codecs: wickCodecs},
	{toPeer: true, peer: "duckdb", format: "parquet", folders: true, limits: emptyFolder},
	{toPeer: true, peer: "duckdb", format: "csv", codecs: wickCodecs, options: options{"allow_quoted_nulls": false}, limits: []limit{noEpoch, noBytes, formulas}},
	{toPeer: true, peer: "duckdb", format: "csv", folders: true, limits: emptyFolder},
	{toPeer: true, peer: "duckdb", format: "json", codecs: wickCodecs, limits: []limit{noEpoch, noNaN, noBase64, goTime}},
	{toPeer: true, peer: "duckdb", format: "json", folders: true, limits: emptyFolder},
}

var (
	sparkTypes  = lacks("Spark has no unsigned integers and no nanoseconds", "Uint32 Uint64 Nanos")
	sparkMillis = alters("Spark writes times to the millisecond", "Zoned Naive Order",
		".123456000", ".123000000", ".000001000", ".000000000", ".999999000", ".999000000")
	sparkCSV = []limit{
		noEpoch, noBytes, flatCSV, sparkTypes, sparkMillis, exponents,
		alters("Spark trims text as it writes", "Text", " padded ", "padded", `tab\t`, "tab", `\u0001`, ""),
	}
	header = options{"header": true}
)

var withSpark = []pairing{
	{peer: "spark", format: "parquet", codecs: "uncompressed gzip zstd lz4 lz4_raw", limits: []limit{noEpoch, sparkTypes}},
	{
		peer: "spark", format: "parquet", variant: "legacy", limits: []limit{noEpoch, sparkTypes},
		options: options{
			"spark.sql.parquet.writeLegacyFormat":         "true",
			"spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY", "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY",
		},
	},
	{peer: "spark", format: "parquet", folders: true},
	{peer: "spark", format: "csv", codecs: "gzip bzip2 deflate snappy lz4", options: header, wick: []rdd.Option{files.BackslashEscapes()}, limits: sparkCSV},
	{peer: "spark", format: "csv", folders: true, options: header},
	{peer: "spark", format: "json", codecs: "gzip bzip2 deflate snappy lz4", limits: []limit{noEpoch, sparkTypes, sparkMillis, exponents}},
	{peer: "spark", format: "json", folders: true},

	{toPeer: true, peer: "spark", format: "parquet", codecs: wickCodecs, limits: []limit{lacks("Spark has no nanoseconds", "Nanos")}},
	{toPeer: true, peer: "spark", format: "parquet", folders: true, limits: emptyFolder},
	{
		toPeer: true, peer: "spark", format: "csv", codecs: wickCodecs, options: options{"header": true, "multiLine": true, "escape": `"`},
		limits: []limit{noEpoch, noBytes, flatCSV, formulas, sparkTypes, goTime, alters("Spark reads empty text as a null, even in quotes", "Text", `""`, "null")},
	},
	{toPeer: true, peer: "spark", format: "csv", folders: true, options: header, limits: emptyFolder},
	{toPeer: true, peer: "spark", format: "json", codecs: wickCodecs, limits: []limit{noEpoch, noNaN, sparkTypes, goTime}},
	{toPeer: true, peer: "spark", format: "json", folders: true, limits: emptyFolder},
}
