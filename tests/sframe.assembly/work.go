// SPDX-License-Identifier: GPL-3.0-or-later
// usage: PROGRAM ROUNDS leaf|library
// Nothing here allocates once it has run, so the oracle meets no collection.
package main

import (
	"bytes"
	"crypto/sha256"
	"hash/crc32"
	"math/big"
	"os"
	"runtime"
	"slices"
	"strconv"
	_ "unsafe"
)

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

var (
	text    = bytes.Repeat([]byte("stack "), 100)
	factor  = new(big.Int).SetBytes(text[:200])
	product = new(big.Int)
	counts  = map[string]int{"stack": 0}
	sorted  [40]byte
	total   uint64

	// Set by a file that only the build with cgo has.
	callC = func() {}
)

// The oracle follows the first thread.
func init() {
	runtime.LockOSThread()
}

// It has no frame, so a walk by frame pointers skips its caller.
//
//go:noinline
func leaf(value uint64) uint64 {
	for i := uint64(0); i < 100000; i++ {
		value = value*31 + i
	}
	return value
}

//go:noinline
func caller() {
	total = leaf(total) + 1
}

//go:noinline
func compute() {
	digest := sha256.Sum256(text)
	copy(sorted[:], digest[:])
	slices.Sort(sorted[:])
	product.Mul(factor, factor)
	counts["stack"] += bytes.Count(text, []byte("k s")) + bytes.IndexByte(text, 0)
	total += uint64(crc32.ChecksumIEEE(text))
}

//go:noinline
func work() {
	compute()
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	if os.Args[2] == "leaf" {
		for ; rounds > 0; rounds-- {
			caller()
			callC()
		}
		return
	}

	// The oracle stops the other threads, so this one must not give way to them.
	compute()
	procPin()
	for ; rounds > 0; rounds-- {
		work()
	}
	procUnpin()
}
