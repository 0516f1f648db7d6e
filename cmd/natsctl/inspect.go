package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/cli/inspect"
)

func inspectCommand() *cobra.Command {
	var request inspect.Request
	var asGo, header bool
	var delimiter string
	cmd := &cobra.Command{
		Use:   "inspect PATTERN",
		Short: "Show the columns and first rows of files, or a struct that reads them",
		Long: "Show the format, columns, sizes and first rows of Parquet, CSV or JSON. It needs no cluster.\n" +
			"PATTERN is a file, a folder or a glob in quotes, here or on S3, as a reader takes it.",
		Example: "  natsctl inspect 's3://shop/orders/*.parquet'\n  natsctl inspect --go sales.csv.gz > record.go",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return usageError(cmd, fmt.Errorf("give one PATTERN, not %d, and put a glob in quotes", len(args)))
			}
			if request.Rows < 0 || request.Rows > inspect.MaxRows {
				return fmt.Errorf("--rows %d: give a number from 0 to %d", request.Rows, inspect.MaxRows)
			}
			if cmd.Flags().Changed("header") {
				request.Header = &header
			}
			if delimiter != "" {
				var rest string
				if request.Delimiter, _, rest, err = strconv.UnquoteChar(delimiter, 0); err != nil || rest != "" {
					return fmt.Errorf(`--delimiter %q: give one character, or an escape such as '\t' or '\x01'`, delimiter)
				}
			}
			request.Pattern = args[0]
			if request.WorkDir, err = os.Getwd(); err != nil {
				return err
			}
			report, err := inspect.Look(cmd.Context(), request)
			if err != nil {
				return err
			}
			if asGo {
				return cmp.Or(report.PrintGo(cmd.OutOrStdout()), report.Fault)
			}
			return cmp.Or(report.Print(cmd.OutOrStdout()), report.Fault)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&asGo, "go", false, "print a Go file with a struct for the rows, and the call that reads them")
	flags.IntVar(&request.Rows, "rows", 5, "how many rows to show")
	flags.StringVar(&request.Encoding, "encoding", "", "the `name` of the text's encoding, such as windows-1252 (default UTF-8, or what a byte order mark says)")
	flags.StringVar(&delimiter, "delimiter", "", "the `character` between the cells of CSV (default a comma, semicolon, tab or bar, whichever fits)")
	flags.BoolVar(&header, "header", false, "CSV has a header, or with --header=false has none (default a guess from the first row)")
	flags.StringArrayVar(&request.RecordsIn, "records-in", nil, "the `key` under which JSON keeps its records; repeat it for a nested one, or give '' for none (default a guess)")
	return cmd
}
