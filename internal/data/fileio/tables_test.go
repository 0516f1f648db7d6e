package fileio

import (
	"os"
	"strings"
	"testing"
)

func TestTablesWithALogAreRefusedByName(t *testing.T) {
	const commit = "_delta_log/00000000000000000000"
	root := tree(t,
		"delta/"+commit+".json", "delta/"+commit+".checkpoint.parquet", "delta/day=1/a.parquet", "delta/day=2/b.parquet",
		"trino/"+commit+".json", "trino/20260301_1a2b",
		"hudi/.hoodie/hoodie.properties", "hudi/2026/03/a.parquet",
		"iceberg/metadata/00001-9f1c2d3e-0000-4000-8000-0123456789ab.metadata.json", "iceberg/data/day=1/a.parquet",
		"hadoop/metadata/v1.metadata.json", "hadoop/data/a.parquet",
		"lake/a/x.parquet", "lake/m/"+commit+".json", "lake/m/x.parquet", "lake/z/x.parquet",
		"plain/metadata/sales.metadata.json", "plain/data/a.parquet", "plain/.hoodie/other", "plain/_delta_log")
	for want, patterns := range map[string]string{
		"delta is a Delta":      "delta delta/day=1 delta/*/*.parquet delta/day=2/b* **/day=2/*.parquet plain/data,delta",
		"trino is a Delta":      "trino",
		"hudi is a Hudi":        "hudi hudi/2026 hudi/2026/03 hudi/**",
		"iceberg is an Iceberg": "iceberg iceberg/data iceberg/data/day=1/*.parquet",
		"hadoop is an Iceberg":  "hadoop hadoop/*/*.parquet",
		"lake/m is a Delta":     "lake/*",
	} {
		for pattern := range strings.FieldsSeq(patterns) {
			if got := listed(t, root, pattern, false); !strings.HasPrefix(got, "error: "+want+" table") {
				t.Errorf("%s gave %q", pattern, got)
			}
		}
	}
	for _, pattern := range []string{"delta/day=1/a.parquet", "delta/_delta_log/*", "iceberg/metadata", "plain", "lake/{a,z}"} {
		if got := listed(t, root, pattern, true); got == "" || strings.HasPrefix(got, "error") {
			t.Errorf("%s gave %q", pattern, got)
		}
	}
	if os.Symlink("delta/day=1", root+"/link") == nil && !strings.Contains(listed(t, root, "link", false), "Delta") {
		t.Error("a link into a table is read")
	}
}

func TestHadoopsFolderMarkersAreNoFiles(t *testing.T) {
	root := tree(t, "t/day=1_$folder$", "t/day=1/a.parquet", "t/gone_$folder$")
	for _, pattern := range []string{"t", "t/*", "t/**"} {
		if got := listed(t, root, pattern, false); got != "t/day=1/a.parquet" {
			t.Errorf("%s gave %q", pattern, got)
		}
	}
}
