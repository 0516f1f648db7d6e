package parquet

import (
	"encoding/json"
	"strings"
	"time"
)

// sparkSchemaKey is the note in which Spark keeps its schema, as JSON.
const sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

// sparkType is a type that is made of others. The rest are strings.
type sparkType struct {
	Fields []struct {
		Name string
		Type json.RawMessage
	}
	// Those of an array, a map and a type that a user has defined.
	ElementType, KeyType, ValueType, SQLType json.RawMessage
}

func sparkColumns(n notes) (declared, error) {
	if !strings.Contains(n[sparkSchemaKey], `"interval `) {
		return nil, nil
	}
	var record sparkType
	if err := json.Unmarshal([]byte(n[sparkSchemaKey]), &record); err != nil {
		return nil, err
	}
	columns := declared{}
	for _, f := range record.Fields {
		leaves, err := appendSparkLeaves(nil, f.Type, 0)
		if err != nil {
			return nil, err
		}
		columns.declare(f.Name, leaves)
	}
	return columns, nil
}

func appendSparkLeaves(leaves []meaning, encoded json.RawMessage, depth int) ([]meaning, error) {
	var name string
	var t sparkType
	switch {
	case depth > maxNesting:
		return nil, errNestedTooDeep
	case encoded == nil:
		return leaves, nil
	case json.Unmarshal(encoded, &name) == nil:
		return append(leaves, sparkLeaves(name)...), nil
	}
	err := json.Unmarshal(encoded, &t)
	parts := []json.RawMessage{t.ElementType, t.KeyType, t.ValueType, t.SQLType}
	for _, f := range t.Fields {
		parts = append(parts, f.Type)
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		leaves, err = appendSparkLeaves(leaves, parts[i], depth+1)
	}
	return leaves, err
}

// sparkLeaves takes a name such as "interval day to second". Whatever its fields, an interval counts months or microseconds.
func sparkLeaves(name string) []meaning {
	switch {
	case strings.HasPrefix(name, "interval year"), strings.HasPrefix(name, "interval month"):
		return []meaning{{sense: months}}
	case strings.HasPrefix(name, "interval "):
		return []meaning{{duration, time.Microsecond}}
	case name == "variant": // its metadata and its value
		return make([]meaning, 2)
	}
	return make([]meaning, 1)
}
