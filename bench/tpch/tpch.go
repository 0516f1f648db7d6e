// Package tpch has the 22 queries of TPC-H as Wick pipelines, with the specification's validation parameters.
//
// Each reads only the columns that it needs, and leaves to the engine which side of a join is small and how many
// partitions there are. None relies on the order of a table's rows, or on a foreign key having a match.
package tpch

import (
	"path/filepath"

	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
)

// DB is a folder that has each table as TABLE.parquet.
type DB struct {
	Plan *rdd.Plan
	Dir  string
}

// Queries has each query by its number. A query yields its rows in order, with a tab between values.
var Queries = map[int]func(DB) rdd.RDD[string]{
	1: pricingSummary, 2: minimumCostSupplier, 3: shippingPriority, 4: orderPriorityChecking,
	5: localSupplierVolume, 6: forecastRevenueChange, 7: volumeShipping, 8: nationalMarketShare,
	9: productTypeProfit, 10: returnedItems, 11: importantStock, 12: shippingModes,
	13: customerDistribution, 14: promotionEffect, 15: topSupplier, 16: partsSupplierRelationship,
	17: smallQuantityRevenue, 18: largeVolumeCustomers, 19: discountedRevenue, 20: potentialPartPromotion,
	21: suppliersWhoKeptOrdersWaiting, 22: globalSalesOpportunity,
}

func read[Row any](db DB, table string, filters ...rdd.Option) rdd.RDD[Row] {
	return parquet.Read[Row](db.Plan, filepath.Join(db.Dir, table+".parquet"), filters...)
}

// keyed is a value under the key of an order, a part, a customer, a supplier or a nation.
type keyed[V any] = rdd.Pair[int64, V]

// member is a key alone, for the side of a join that only says which keys there are.
type member = keyed[struct{}]

func memberOf(key int64) member { return member{Key: key} }

// supply is the key of partsupp.
type supply struct{ Part, Supplier int64 }
