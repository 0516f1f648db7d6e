// Command daily turns one day of gzipped JSON Lines into Parquet, and adds each visitor's country.
//
//	daily DAY LOGS OUT NETWORKS
//
// It reads LOGS/DAY/*.jsonl.gz and replaces OUT/day=DAY; either may be on S3. NETWORKS is a file with lines
// such as "192.0.2.0/24 NO". It can be killed at any point and run again, and days can run side by side.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
)

type visit struct {
	Page    string     `json:"page" parquet:"page"`
	From    netip.Addr `json:"from" parquet:"from"`
	Country *string    `json:"-" parquet:"country"` // nil if it is unknown
}

// countries stands for a GeoIP reader: too large to open for each task.
type countries map[netip.Prefix]string

var geo = rdd.DefineResource(func(_ context.Context, path string) (countries, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	table := countries{}
	for line := range strings.Lines(string(text)) {
		network, country, _ := strings.Cut(strings.TrimSpace(line), " ")
		if network == "" {
			continue
		}
		prefix, err := netip.ParsePrefix(network)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		table[prefix.Masked()] = country
	}
	return table, nil
}, nil)

// of goes by the smallest network that holds the address.
func (c countries) of(address netip.Addr) *string {
	for bits := address.BitLen(); bits >= 0; bits-- {
		if country, found := c[netip.PrefixFrom(address, bits).Masked()]; found {
			return &country
		}
	}
	return nil
}

type job struct{ Day, Logs, Out, Networks string }

var daily = rdd.Define("daily", func(p *rdd.Plan, j job) rdd.RDD[files.Part] {
	open := geo.In(p, j.Networks)
	visits := rdd.TryMap(files.JSONL[visit](p, j.Logs+"/"+j.Day+"/*.jsonl.gz"), func(v visit) (visit, error) {
		table, err := open()
		if err == nil {
			v.Country = table.of(v.From)
		}
		return v, err
	})
	return parquet.Write(visits, j.Out+"/day="+j.Day, files.Replace())
})

func main() {
	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if len(os.Args) != 5 {
			return errors.New("usage: daily DAY LOGS OUT NETWORKS")
		}
		j := job{os.Args[1], os.Args[2], os.Args[3], os.Args[4]}
		if _, err := time.Parse(time.DateOnly, j.Day); err != nil {
			return fmt.Errorf("the day is %q; write it as 2026-01-31", j.Day)
		}
		parts, err := daily.On(s, j).Collect(ctx)
		if err != nil {
			return err
		}
		var visits int64
		for _, part := range parts {
			visits += part.Records
		}
		fmt.Printf("%s has %d visits\n", j.Day, visits)
		return nil
	})
}
