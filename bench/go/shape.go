// The workload "shape" on Go's sync.Mutex, with the environment and the output of the C++ harness.
// Goroutines are not pinned, whatever the shape says: they run as Go programs do.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

type stripe struct {
	lock  sync.Mutex
	count uint64
	_     [48]byte
}

type worker struct {
	seed       uint64
	operations uint64
	waits      []time.Duration
	_          [88]byte
}

func (w *worker) random(bound uint64) uint64 {
	w.seed = w.seed*6364136223846793005 + 1442695040888963407
	return (w.seed >> 32) * bound >> 32
}

//go:noinline
func work(steps uint64) uint64 {
	value := steps
	for ; steps != 0; steps-- {
		value = value*value + 1
	}
	return value
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func scan(name string, into ...any) {
	if _, err := fmt.Sscan(os.Getenv(name), into...); err != nil {
		log.Fatalf("%s: %v", name, err)
	}
}

func main() {
	const callsKernel, sleepsSometimes = 1, 2
	var threads, pinned, nested, holder int
	var locks uint64
	var insideNs, outsideNs, stepNs, milliseconds float64
	scan("LOCK2_BENCH_SHAPE", &threads, &pinned, &insideNs, &outsideNs, &locks, &nested, &holder)
	scan("LOCK2_BENCH_STEP_NS", &stepNs)
	scan("LOCK2_BENCH_MS", &milliseconds)
	inside, outside := uint64(insideNs/stepNs), uint64(outsideNs/stepNs)
	timedMask := uint64(0)
	if insideNs+outsideNs < 2000 {
		timedMask = 127
	}

	stripes := make([]stripe, locks+1)
	for index := range stripes {
		stripes[index].count = 0 // Faults the pages in.
	}
	inner := &stripes[locks]
	workers := make([]worker, threads)
	var stop atomic.Bool
	var done sync.WaitGroup
	cpuStart, start := cpuTime(), time.Now()
	time.AfterFunc(time.Duration(milliseconds*1e6), func() { stop.Store(true) })
	for index := range workers {
		w := &workers[index]
		w.seed = 0x9e3779b97f4a7c15 * uint64(index+1)
		done.Go(func() {
			for ; !stop.Load(); w.operations++ {
				s := &stripes[w.random(locks)]
				if w.operations&timedMask == 0 {
					asked := time.Since(start)
					s.lock.Lock()
					w.waits = append(w.waits, time.Since(start)-asked)
				} else {
					s.lock.Lock()
				}
				s.count++
				if inside != 0 {
					work(inside)
				}
				if nested != 0 {
					inner.lock.Lock()
					inner.count++
					inner.lock.Unlock()
				}
				if holder == callsKernel {
					syscall.Getppid()
				} else if holder == sleepsSometimes && w.random(100) == 0 {
					_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 50_000}, nil)
				}
				s.lock.Unlock()
				if outside != 0 {
					work(outside)
				}
			}
		})
	}
	done.Wait()
	elapsed, cpu := time.Since(start), cpuTime()-cpuStart

	var waits []time.Duration
	operations, slowest := uint64(0), workers[0].operations
	for _, w := range workers {
		waits = append(waits, w.waits...)
		operations += w.operations
		slowest = min(slowest, w.operations)
	}
	slices.Sort(waits)
	figures := map[string]float64{
		"ns":       float64(elapsed) / float64(operations),
		"cpu_ns":   float64(cpu) / float64(operations),
		"share":    float64(slowest) * float64(threads) / float64(operations),
		"p99_ns":   float64(waits[len(waits)*99/100]),
		"worst_ns": float64(waits[len(waits)-1]),
		"step_ns":  stepNs,
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"benchmarks": []any{figures}}); err != nil {
		log.Fatal(err)
	}
}
