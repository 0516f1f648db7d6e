package tpch_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
)

type region struct {
	Key  int    `parquet:"r_regionkey"`
	Name string `parquet:"r_name"`
}

type nation struct {
	Key    int    `parquet:"n_nationkey"`
	Name   string `parquet:"n_name"`
	Region int    `parquet:"n_regionkey"`
}

type supplier struct {
	Key     int    `parquet:"s_suppkey"`
	Name    string `parquet:"s_name"`
	Address string `parquet:"s_address"`
	Nation  int    `parquet:"s_nationkey"`
	Phone   string `parquet:"s_phone"`
	Balance int    `parquet:"s_acctbal,decimal(2:15)"`
	Comment string `parquet:"s_comment"`
}

type customer struct {
	Key     int    `parquet:"c_custkey"`
	Name    string `parquet:"c_name"`
	Address string `parquet:"c_address"`
	Nation  int    `parquet:"c_nationkey"`
	Phone   string `parquet:"c_phone"`
	Balance int    `parquet:"c_acctbal,decimal(2:15)"`
	Segment string `parquet:"c_mktsegment"`
	Comment string `parquet:"c_comment"`
}

type part struct {
	Key       int    `parquet:"p_partkey"`
	Name      string `parquet:"p_name"`
	Maker     string `parquet:"p_mfgr"`
	Brand     string `parquet:"p_brand"`
	Type      string `parquet:"p_type"`
	Size      int    `parquet:"p_size"`
	Container string `parquet:"p_container"`
}

type stock struct {
	Part      int `parquet:"ps_partkey"`
	Supplier  int `parquet:"ps_suppkey"`
	Available int `parquet:"ps_availqty"`
	Cost      int `parquet:"ps_supplycost,decimal(2:15)"`
}

type order struct {
	Key          int       `parquet:"o_orderkey"`
	Customer     int       `parquet:"o_custkey"`
	Status       string    `parquet:"o_orderstatus"`
	Price        int       `parquet:"o_totalprice,decimal(2:15)"`
	Placed       time.Time `parquet:"o_orderdate,date"`
	Priority     string    `parquet:"o_orderpriority"`
	ShipPriority int       `parquet:"o_shippriority"`
	Comment      string    `parquet:"o_comment"`
}

type item struct {
	Order        int       `parquet:"l_orderkey"`
	Part         int       `parquet:"l_partkey"`
	Supplier     int       `parquet:"l_suppkey"`
	Quantity     int       `parquet:"l_quantity,decimal(2:15)"`
	Price        int       `parquet:"l_extendedprice,decimal(2:15)"`
	Discount     int       `parquet:"l_discount,decimal(2:15)"`
	Tax          int       `parquet:"l_tax,decimal(2:15)"`
	ReturnFlag   string    `parquet:"l_returnflag"`
	Status       string    `parquet:"l_linestatus"`
	Shipped      time.Time `parquet:"l_shipdate,date"`
	Promised     time.Time `parquet:"l_commitdate,date"`
	Received     time.Time `parquet:"l_receiptdate,date"`
	Instructions string    `parquet:"l_shipinstruct"`
	Mode         string    `parquet:"l_shipmode"`
}

// writeTables writes small tables with the columns that the queries read. Unlike dbgen's, their values crowd round the
// queries' parameters, so that each query finds rows on both sides of its conditions. Some foreign keys match nothing.
func writeTables(t *testing.T, s *rdd.Session, dir string) {
	const suppliers, customers, parts, orders = 80, 600, 1000, 8000
	r := rand.New(rand.NewPCG(1, 1))
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	phone := func() string { return fmt.Sprintf("%d-%d", 10+r.IntN(25), r.IntN(1000)) }
	supplierOf := func(part, nth int) int { return (part*7 + nth*13) % (suppliers + 1) }
	// A third of the dates are within a day of the start of a month, or of its 15th.
	near := func(d time.Time) time.Time {
		if r.IntN(3) > 0 {
			return d
		}
		return d.AddDate(0, 0, 14*r.IntN(2)+r.IntN(3)-d.Day())
	}

	regions := []string{"AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"}
	nations := []string{"BRAZIL", "INDIA", "FRANCE", "SAUDI ARABIA", "CANADA", "JAPAN", "GERMANY", "IRAN"}
	write(t, s, dir, "region", len(regions), func(i int) region { return region{i, regions[i]} })
	write(t, s, dir, "nation", len(nations), func(i int) nation { return nation{i, nations[i], i % len(regions)} })
	write(t, s, dir, "supplier", suppliers, func(i int) supplier {
		comment := one("prompt", "Customer Recommends", "Complaints by a Customer", "a Customer has Complaints ")
		return supplier{i, fmt.Sprintf("Supplier#%03d", i), fmt.Sprint(i, " Dock Road"), r.IntN(len(nations)), phone(), r.IntN(20) * 12345, comment}
	})
	write(t, s, dir, "customer", customers, func(i int) customer {
		return customer{
			i, fmt.Sprintf("Customer#%03d", i), fmt.Sprint(i, " High Street"), r.IntN(len(nations) + 1), phone(), (r.IntN(50) - 10) * 1234,
			one("BUILDING", "MACHINERY"), one("pays", " pays late"),
		}
	})
	write(t, s, dir, "part", parts, func(i int) part {
		return part{
			i, one("forest ", "green ", "red ") + one("forest", "green", "blue"), one("Maker#1", "Maker#2"), one("Brand#12", "Brand#23", "Brand#34", "Brand#45"),
			one("ECONOMY ANODIZED STEEL", "MEDIUM POLISHED BRASS", "PROMO PLATED BRASS", "BRASS PROMO"),
			[]int{0, 1, 3, 5, 6, 9, 10, 11, 14, 15, 15, 16, 19, 23, 36, 45, 49}[r.IntN(17)], one("SM ", "MED ", "LG ") + one("BOX", "BOX", "BAG", "CASE", "PACK", "PKG"),
		}
	})
	write(t, s, dir, "partsupp", 4*parts, func(i int) stock { return stock{i / 4, supplierOf(i/4, i%4), r.IntN(12), 100 + 333*r.IntN(4)} })
	placed := write(t, s, dir, "orders", orders, func(i int) order {
		return order{
			i, r.IntN(customers/2+1) * 2, one("F", "O", "P"), 1000 * r.IntN(500), near(time.Date(1993, time.May, r.IntN(2000), 0, 0, 0, 0, time.UTC)),
			one("1-URGENT", "2-HIGH", "3-MEDIUM", "5-LOW"), r.IntN(2), one("none", "special requests", "requests a special", "a special few requests!"),
		}
	})
	write(t, s, dir, "lineitem", 5*orders, func(int) item {
		o, part := placed[r.IntN(orders)], r.IntN(parts+1)
		shipped := near(o.Placed.AddDate(0, 0, r.IntN(120)))
		return item{
			o.Key, part, supplierOf(part, r.IntN(4)), 100 * (1 + r.IntN(50)), r.IntN(10_000_000), r.IntN(11), r.IntN(9), one("A", "N", "R"), one("F", "O"),
			shipped, shipped.AddDate(0, 0, r.IntN(5)-1), shipped.AddDate(0, 0, r.IntN(5)), one("DELIVER IN PERSON", "NONE"), one("AIR", "AIR REG", "REG AIR", "MAIL", "SHIP"),
		}
	})
}

func write[Row any](t *testing.T, s *rdd.Session, dir, table string, count int, row func(i int) Row) []Row {
	rows := make([]Row, count)
	for i := range rows {
		rows[i] = row(i)
	}
	pipeline := rdd.Define(table, func(p *rdd.Plan, rows []Row) rdd.RDD[files.Part] {
		return parquet.Write(rdd.Parallelize(p, rows), filepath.Join(dir, table+".parquet"))
	})
	check(t, pipeline.On(s, rows).Run(t.Context()))
	return rows
}
