// Package interop tests Wick against other programs: pandas, pyarrow, DuckDB and Spark for file formats, and
// SeaweedFS for S3. The tests have the build tag interop; "make interop" installs the programs and runs them.
package interop
