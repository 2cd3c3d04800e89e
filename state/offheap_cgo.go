//go:build cgo

package state

// OffHeap says that Pebble's cache lies outside the memory that Go's collector counts.
const OffHeap = true
