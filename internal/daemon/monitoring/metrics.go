package monitoring

import (
	"errors"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
)

// ErrNoBus is why a daemon that has lost NATS is not ready.
var ErrNoBus = errors.New("it is not connected to NATS")

// WaitBuckets suit a wait that may take from a millisecond to an hour.
var WaitBuckets = []float64{0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 900, 3600}

// Gauge is a metric whose value is read at each scrape.
func Gauge(name, help string, value func() float64) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

// Flag is a condition as a metric's value.
func Flag(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Watch adds the metrics of the daemon's connection to NATS, through which it then checks operators' tokens.
func (s *Server) Watch(conn *bus.Conn) {
	if s != nil {
		s.identify.Store(new(identifier(conn.Identify)))
	}
	s.Register(
		Gauge("wick_nats_connected", "1 while the daemon is connected to NATS.", func() float64 { return Flag(conn.Connected()) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "wick_nats_reconnects_total", Help: "Times that it has connected again."},
			func() float64 { return float64(conn.Reconnects()) }),
		Gauge("wick_nats_certificate_expiry_timestamp_seconds", "When the NATS server's certificate expires; 0 without TLS or a connection.",
			func() float64 { return float64(max(0, conn.CertificateExpiry().Unix())) }),
	)
}

// GaugeWriter reports one value of a gauge. Labels alternate between names and values.
type GaugeWriter func(name, help string, value float64, labels ...string)

// Resources reports the gauges prefix_cores and prefix_memory_bytes.
func (gauge GaugeWriter) Resources(prefix, help string, r wire.Resources, labels ...string) {
	gauge(prefix+"_cores", help, float64(r.Cores), labels...)
	gauge(prefix+"_memory_bytes", help, float64(r.MemoryMiB<<20), labels...)
}

// Sampled is a set of gauges that a function writes at each scrape, from one look at the daemon's state.
func Sampled(sample func(GaugeWriter)) prometheus.Collector { return sampled(sample) }

type sampled func(GaugeWriter)

// Describe names nothing, since the set varies.
func (sampled) Describe(chan<- *prometheus.Desc) {}

func (sample sampled) Collect(out chan<- prometheus.Metric) {
	sample(func(name, help string, value float64, labels ...string) {
		fixed := prometheus.Labels{}
		for pair := range slices.Chunk(labels, 2) {
			fixed[pair[0]] = pair[1]
		}
		desc := prometheus.NewDesc(name, help, nil, fixed)
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	})
}
