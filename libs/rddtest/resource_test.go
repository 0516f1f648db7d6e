package rddtest_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func TestAResourceOpensOnceForItsArgumentsAndClosesAtExit(t *testing.T) {
	var (
		mu             sync.Mutex
		opened, closed []int64
		contexts       []context.Context
	)
	resource := rdd.DefineResource(func(ctx context.Context, id int64) (int64, error) {
		mu.Lock()
		defer mu.Unlock()
		opened, contexts = append(opened, id), append(contexts, ctx)
		return id, nil
	}, func(id int64) error {
		closed = append(closed, id)
		return nil
	})
	t.Run("session", func(t *testing.T) {
		s := rddtest.Session(t)
		for _, id := range []int64{7, 8, 7} {
			wantRecords(t, dataset(s, func(p *rdd.Plan) numbers {
				get := resource.In(p, id)
				resource.In(p, 9) // never used
				return rdd.MapConcurrent(rdd.Range(p, 0, 40, rdd.Partitions(4)), 4, func(context.Context, int64) (int64, error) { return get() })
			}), slices.Repeat([]int64{id}, 40))
		}
		if len(closed) > 0 || contexts[0].Err() != nil {
			t.Fatal("a resource ended with its task")
		}
	})
	if !slices.Equal(opened, []int64{7, 8}) || !slices.Equal(closed, []int64{8, 7}) || contexts[0].Err() == nil {
		t.Fatalf("opened %v and closed %v", opened, closed)
	}
}

func TestAResourceThatFailedToOpenIsTriedAgain(t *testing.T) {
	errDown := errors.New("the database is down")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tries := 0
	resource := rdd.DefineResource(func(ctx context.Context, _ int64) (int64, error) {
		switch tries++; tries {
		case 1:
			return 0, errDown
		case 2:
			panic("boom")
		case 3:
			cancel()
			return 0, untilCancelled(ctx)
		}
		return 5, nil
	}, nil)
	d := dataset(rddtest.Session(t), func(p *rdd.Plan) numbers {
		get := resource.In(p, 0)
		return rdd.TryMap(rdd.Range(p, 0, 1, rdd.Partitions(1)), func(int64) (int64, error) { return get() })
	})
	err := d.Run(ctx)
	if wantError(t, err, "opening the resource defined at resource_test.go:"); !errors.Is(err, errDown) {
		t.Fatalf("the cause is lost: %v", err)
	}
	wantError(t, d.Run(ctx), "panic at resource_test.go:")
	wantError(t, d.Run(ctx), "cancelled")
	wantRecords(t, d, []int64{5})
}

func TestAPipelineFunctionCannotOpenAResource(t *testing.T) {
	resource := rdd.DefineResource(func(context.Context, int64) (int64, error) { return 0, nil }, nil)
	wantError(t, dataset(rddtest.Session(t), func(p *rdd.Plan) numbers {
		_, err := resource.In(p, 0)()
		p.Fail(err)
		return numbers{}
	}).Run(t.Context()), "outside a task")
}
