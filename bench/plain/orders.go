package main

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

type order struct {
	id, customer, cents int
	day                 string
}

type total struct{ orders, cents int }

func (t total) with(o order) total { return total{t.orders + 1, t.cents + o.cents} }

// rows yields the four cells of each line.
func rows(data, name string) iter.Seq[[4]string] {
	return func(yield func([4]string) bool) {
		text := mapFile(filepath.Join(data, name))
		for line := range strings.Lines(unsafe.String(&text[0], len(text))) {
			var cells [4]string
			line = line[:len(line)-1]
			for i := range cells {
				cells[i], line, _ = strings.Cut(line, ",")
			}
			if !yield(cells) {
				return
			}
		}
	}
}

func orders(data string) iter.Seq[order] {
	return func(yield func(order) bool) {
		for f := range rows(data, "orders.csv") {
			if !yield(order{id: number(f[0]), customer: number(f[1]), day: f[2], cents: number(f[3])}) {
				return
			}
		}
	}
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	must(err)
	return n
}

func totalsBy[K comparable](data string, key func(order) K) map[K]total {
	totals := map[K]total{}
	for o := range orders(data) {
		k := key(o)
		totals[k] = totals[k].with(o)
	}
	return totals
}

func join(data, out string) {
	salesByCountry(data, out, func(o order) int { return o.customer })
}

func skewedJoin(data, out string) {
	salesByCountry(data, out, func(o order) int { return o.customer * (o.id % 2) })
}

func salesByCountry(data, out string, customer func(order) int) {
	countries := map[int]string{}
	for f := range rows(data, "customers.csv") {
		countries[number(f[0])] = f[2]
	}
	type group struct{ country, year string }
	totals := totalsBy(data, func(o order) group { return group{countries[customer(o)], o.day[:4]} })
	writePart(out, 0, func(w *bufio.Writer) {
		for g, t := range totals {
			if g.country != "" {
				fmt.Fprintf(w, "%s\t%s\t%d\t%d\n", g.country, g.year, t.orders, t.cents)
			}
		}
	})
}

func longKeys(data, out string) {
	totals := totalsBy(data, func(o order) string {
		return "https://shop.example.com/accounts/customers/" + strconv.Itoa(o.customer) + "/orders/history?view=summary"
	})
	writePart(out, 0, func(w *bufio.Writer) {
		for address, t := range totals {
			fmt.Fprintf(w, "%s\t%d\n", address, t.cents)
		}
	})
}

func structKeys(data, out string) {
	type period struct {
		branch, year int
		month        string
	}
	totals := totalsBy(data, func(o order) period { return period{o.customer / 100, number(o.day[:4]), o.day[5:7]} })
	writePart(out, 0, func(w *bufio.Writer) {
		for p, t := range totals {
			fmt.Fprintf(w, "%d\t%d\t%s\t%d\t%d\n", p.branch, p.year, p.month, t.orders, t.cents)
		}
	})
}

func sliceValues(data, out string) {
	amounts := map[int][]int{}
	for o := range orders(data) {
		amounts[o.customer] = append(amounts[o.customer], o.cents)
	}
	writePart(out, 0, func(w *bufio.Writer) {
		for customer, all := range amounts {
			slices.Sort(all)
			fmt.Fprintf(w, "%d\t%d\t%v\n", customer, len(all), all[max(0, len(all)-4):])
		}
	})
}

func customOrder(data, out string) {
	var recent []order
	for o := range orders(data) {
		if o.day >= "2021" {
			recent = append(recent, o)
		}
	}
	slices.SortFunc(recent, func(a, b order) int {
		return cmp.Or(strings.Compare(b.day, a.day), a.cents-b.cents, a.id-b.id)
	})
	writePart(out, 0, func(w *bufio.Writer) {
		for _, o := range recent {
			fmt.Fprintf(w, "%s\t%d\t%d\t%d\n", o.day, o.cents, o.id, o.customer)
		}
	})
}

func groupThenSort(data, out string) {
	totals := totalsBy(data, func(o order) int { return o.customer })
	customers := slices.SortedFunc(maps.Keys(totals), func(a, b int) int {
		return cmp.Or(totals[b].orders-totals[a].orders, a-b)
	})
	writePart(out, 0, func(w *bufio.Writer) {
		for _, c := range customers {
			fmt.Fprintf(w, "%d\t%d\t%d\n", c, totals[c].orders, totals[c].cents)
		}
	})
}
