package parquet

import (
	"fmt"
	"math"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/schema"
)

// byEpoch gives times for integers that count the column's Unit from 1970.
func (c *converter) byEpoch() {
	unit, perSecond, unsigned := int64(c.from.Unit), int64(time.Second/c.from.Unit), c.from.Class == schema.Unsigned
	c.explain = func(v pq.Value) error {
		return fmt.Errorf("%s times %v from 1970 is outside the years 0 to 9999; check the unit, or make the field an integer", c.from.format(v), c.from.Unit)
	}
	c.convert = func(dst *vector, src *raw, _ bool) {
		for i, n := range src.words {
			seconds := floorDiv(n, perSecond)
			if seconds < column.FirstSecond || seconds >= column.EndSecond || unsigned && n < 0 {
				dst.misfits = append(dst.misfits, misfit{len(dst.times), src.value(c.from, i)})
			}
			dst.times = append(dst.times, time.Unix(seconds, (n-seconds*perSecond)*unit).UTC())
		}
	}
}

// lacksEpoch is the error for a time whose column has bare integers. It takes their size from the statistics.
func (f *footer) lacksEpoch(c *cursor, field *schema.Type) error {
	advice := "if it counts from 1970, tag the field `wick:\"unix\"`, or unixmilli, unixmicro or unixnano"
	if len(f.groups) > 0 {
		if facts, err := f.groups[0].chunks[c.leaf].described(); err == nil {
			if greatest, ok := c.from.parseBound(facts.MetaData.Statistics.MaxValue); ok {
				n, _ := greatest.number.Float64()
				advice = column.EpochAdvice(math.Abs(n))
			}
		}
	}
	return fmt.Errorf("it holds %v, and field %s is a %v; make that %s, or, %s", c.from, field.Where, field.Go, c.from.GoTypes(), advice)
}
