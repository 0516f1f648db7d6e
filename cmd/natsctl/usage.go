package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wick/wick/internal/base/spelling"
)

func usageError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if flag, found := nearestFlag(cmd, unknown); found {
			return fmt.Errorf("%w; did you mean --%s?", err, flag)
		}
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

func nearestFlag(cmd *cobra.Command, unknown *pflag.NotExistError) (string, bool) {
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	typed := unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" { // a long flag with one dash, as Go programs take
		typed, _, _ = strings.Cut(letters, "=")
	}
	return spelling.Nearest(typed, names)
}
