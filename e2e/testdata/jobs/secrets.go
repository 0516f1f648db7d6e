package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/libs/rdd"
)

var careless = rdd.Define("careless", func(p *rdd.Plan, dsn string) rdd.RDD[int] {
	return tasks(p, 1, func(t *rdd.Task) (int, error) {
		err := fmt.Errorf("cannot dial %q as %s", dsn, os.Getenv("DB_PASSWORD"))
		_, span := otel.Tracer("jobs").Start(t.Context(), "dial "+dsn, trace.WithAttributes(attribute.String("url.full", dsn)))
		span.SetStatus(codes.Error, err.Error())
		span.End()
		return 0, err
	})
})

// leakSecret puts a variable's value in a pipeline's arguments, a span, a task's error and the program's.
func leakSecret(ctx context.Context, s *rdd.Session) error {
	dsn := os.Getenv("DSN")
	return fmt.Errorf("with %s, of %d bytes: %w", dsn, len(dsn), careless.On(s, dsn).Run(ctx))
}

var blurts = rdd.Define("blurts", func(p *rdd.Plan, _ int) rdd.RDD[int] {
	return tasks(p, 1, func(t *rdd.Task) (int, error) {
		// The second comes where the line is cut.
		go panic(fmt.Sprintf("bad key %s\n%s%s", os.Getenv("PEM"), strings.Repeat(".", 1000), os.Getenv("DSN")))
		<-t.Context().Done()
		return 0, nil
	})
})

// crashWithSecret has the runtime print variables' values as a worker dies.
func crashWithSecret(ctx context.Context, s *rdd.Session) error { return blurts.On(s, 0).Run(ctx) }
