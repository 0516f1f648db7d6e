package spanrelay

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wick/wick/internal/base/telemetry"
)

func TestALargeExportIsSplitAndOnlyAHugeSpanIsLost(t *testing.T) {
	var spans []*otlp.Span
	var want, got []string
	for i := range 100 {
		want = append(want, fmt.Sprint(i))
		spans = append(spans, &otlp.Span{Name: want[i], TraceState: strings.Repeat("x", 20<<10)})
	}
	spans = slices.Insert(spans, 40, &otlp.Span{Name: strings.Repeat("x", telemetry.MaxForwarded)})
	err := inBatches(&otlp.ResourceSpans{ScopeSpans: []*otlp.ScopeSpans{{}}}, spans, func(batch []byte) error {
		if len(batch) > telemetry.MaxForwarded {
			t.Errorf("a batch has %d bytes", len(batch))
		}
		var data otlp.TracesData
		err := proto.Unmarshal(batch, &data)
		for _, span := range data.ResourceSpans[0].ScopeSpans[0].Spans {
			got = append(got, span.Name)
		}
		return err
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.10q, %v", got, err)
	}
}
