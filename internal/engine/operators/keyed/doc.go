// Package keyed brings together the records that have the same key: it is the inside of combining,
// grouping and joining.
//
// An exchange decides on the driver where keys go, and which inputs are there already. The others
// cross a shuffle as rows, a key's canonical bytes and an encoded value. A task gathers its rows in a
// hash table.
//
// The plan adapts to the sizes that the map stages find: see [planning] and [joinPlanning].
//
// Records are handled by address, as an [graph.Flow] brings them. Only the making of an [Aggregator] is generic.
//
// A table is usually larger than the processor's cache, so that a lone probe spends most of its time
// waiting for memory. Every operator therefore collects a batch of keys, prefetches the memory that they
// will need as they arrive, and probes when the batch is full.
//
// After each batch an operator asks its share of the task's budget for the size that it has reached.
// If that is refused, it deals its rows into the parts of a spill file by a fresh hash, and later
// handles each part as it would have the whole. The heaviest key gets a part to itself, which is read as
// a stream. So a key with most of the rows is written once, and every level of spilling has fewer keys
// than the last.
package keyed
