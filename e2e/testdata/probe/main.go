// Command probe is a driver that runs no job. It acts out its arguments, each VERB or VERB=OPERAND, so
// that tests can see what natsctl gives a program and what it passes back.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/wick/wick/libs/rdd"
)

func main() {
	rdd.Main(func(ctx context.Context, _ *rdd.Session) error {
		for _, arg := range os.Args[1:] {
			if err := act(ctx, arg); err != nil {
				return err
			}
		}
		return nil
	})
}

func act(ctx context.Context, arg string) error {
	verb, operand, _ := strings.Cut(arg, "=")
	switch verb {
	case "env":
		fmt.Printf("%s=%s\n", operand, os.Getenv(operand))
	case "cat":
		data, err := os.ReadFile(operand)
		os.Stdout.Write(data)
		return err
	case "warn":
		fmt.Fprintln(os.Stderr, operand)
	case "fail":
		return errors.New(operand)
	case "exit":
		code, _ := strconv.Atoi(operand)
		os.Exit(code)
	case "wait":
		<-ctx.Done()
		fmt.Println("interrupted")
	default:
		fmt.Println(arg)
	}
	return nil
}
