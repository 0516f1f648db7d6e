// Command dbgen writes the rows of TPC-H as text, in a file for each table.
//
//	dbgen SCALE DIR
//
// The generator knows only whole scale factors. Any other scale gets the next one up, with just its own share of the orders.
//
// This module is not in go.work, where the generator's old requirements would make imports of gRPC's types ambiguous.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pingcap/go-tpc/tpch/dbgen"
)

const ordersAtScale1 = 1_500_000

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: dbgen SCALE DIR")
	}
	scale, err := strconv.ParseFloat(os.Args[1], 64)
	if err != nil || !(scale > 0) {
		log.Fatalf("the scale is %q, and must be a number above 0", os.Args[1])
	}
	if err := write(os.Args[2], scale); err != nil {
		log.Fatal(err)
	}
}

func write(dir string, scale float64) error {
	out := &textTables{files: map[string]*bufio.Writer{}, ordersLeft: int(scale * ordersAtScale1)}
	for _, table := range []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"} {
		f, err := os.Create(filepath.Join(dir, table))
		if err != nil {
			return err
		}
		defer f.Close()
		out.files[table] = bufio.NewWriterSize(f, 1<<20)
	}
	// The orders come last, since they may end early.
	tables, loaders := []dbgen.Table{dbgen.TRegion, dbgen.TNation, dbgen.TSupp, dbgen.TCust, dbgen.TPartPsupp, dbgen.TOrderLine}, map[dbgen.Table]dbgen.Loader{}
	for _, table := range tables {
		loaders[table] = out
	}
	dbgen.InitDbGen(int64(math.Ceil(scale)))
	if err := dbgen.DbGen(loaders, tables); err != nil && out.ordersLeft > 0 {
		return err
	}
	return out.Flush()
}

// textTables is a dbgen.Loader that writes a file for each table, with "|" between values.
type textTables struct {
	files      map[string]*bufio.Writer
	ordersLeft int
}

// Load leaves a failure to write for Flush to report.
func (t *textTables) Load(item any) error {
	money := dbgen.FmtMoney
	switch r := item.(type) {
	case *dbgen.Region:
		fmt.Fprintf(t.files["region"], "%d|%s|%s\n", r.Code, r.Text, r.Comment)
	case *dbgen.Nation:
		fmt.Fprintf(t.files["nation"], "%d|%s|%d|%s\n", r.Code, r.Text, r.Join, r.Comment)
	case *dbgen.Supp:
		fmt.Fprintf(t.files["supplier"], "%d|%s|%s|%d|%s|%s|%s\n", r.SuppKey, r.Name, r.Address, r.NationCode, r.Phone, money(r.Acctbal), r.Comment)
	case *dbgen.Cust:
		fmt.Fprintf(t.files["customer"], "%d|%s|%s|%d|%s|%s|%s|%s\n",
			r.CustKey, r.Name, r.Address, r.NationCode, r.Phone, money(r.Acctbal), r.MktSegment, r.Comment)
	case *dbgen.Part:
		fmt.Fprintf(t.files["part"], "%d|%s|%s|%s|%s|%d|%s|%s|%s\n",
			r.PartKey, r.Name, r.Mfgr, r.Brand, r.Type, r.Size, r.Container, money(r.RetailPrice), r.Comment)
		for _, s := range r.S {
			fmt.Fprintf(t.files["partsupp"], "%d|%d|%d|%s|%s\n", s.PartKey, s.SuppKey, s.Qty, money(s.SCost), s.Comment)
		}
	case *dbgen.Order:
		if t.ordersLeft == 0 {
			return io.EOF
		}
		t.ordersLeft--
		fmt.Fprintf(t.files["orders"], "%d|%d|%c|%s|%s|%s|%s|%d|%s\n",
			r.OKey, r.CustKey, r.Status, money(r.TotalPrice), r.Date, r.OrderPriority, r.Clerk, r.ShipPriority, r.Comment)
		for _, l := range r.Lines {
			fmt.Fprintf(t.files["lineitem"], "%d|%d|%d|%d|%d|%s|%s|%s|%c|%c|%s|%s|%s|%s|%s|%s\n", l.OKey, l.PartKey, l.SuppKey, l.LCnt, l.Quantity,
				money(l.EPrice), money(l.Discount), money(l.Tax), l.RFlag, l.LStatus, l.SDate, l.CDate, l.RDate, l.ShipInstruct, l.ShipMode, l.Comment)
		}
	}
	return nil
}

func (t *textTables) Flush() (err error) {
	for _, w := range t.files {
		err = errors.Join(err, w.Flush())
	}
	return err
}
