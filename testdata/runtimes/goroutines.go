// Goes through each way in which Go changes stacks. With an argument, mark prints the stack that
// Go's own unwinder finds.
package main

/*
void from_c(void);
static inline void in_c(void) { from_c(); }
*/
import "C"

import (
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
)

var sink int
var isSpinning, isReleased int32

//go:noinline
func mark() {
	if len(os.Args) < 2 {
		return
	}
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	line := ""
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "main.do") {
			line = frame.Function + " " + line
		}
	}
	os.Stdout.WriteString(line + "main.mark\n")
}

//go:noinline
func doGrow(depth int) int {
	var pad [3000]byte
	pad[depth] = 1
	if depth > 0 {
		doGrow(depth - 1)
	}
	mark()
	return int(pad[sink])
}

//go:noinline
func doPanic() { panic("on purpose") }

//go:noinline
func doRecover() {
	defer func() { recover() }()
	doPanic()
}

//go:noinline
func doSend(channel chan int) {
	for i := 0; i < 2; i++ {
		channel <- i
		mark()
	}
	close(channel)
}

//go:noinline
func doReceive(channel chan int) {
	for range channel {
		mark()
	}
}

// Only a signal can preempt this.
//
//go:noinline
func doSpin() {
	atomic.StoreInt32(&isSpinning, 1)
	for atomic.LoadInt32(&isReleased) == 0 {
	}
	mark()
}

//go:noinline
func doRelease() {
	for atomic.LoadInt32(&isSpinning) == 0 {
		runtime.Gosched()
	}
	mark()
	atomic.StoreInt32(&isReleased, 1)
}

//go:noinline
func doCallback() { mark() }

//export from_c
func from_c() { doCallback() }

//go:noinline
func doAll() {
	doGrow(3)
	doRecover()
	mark()
	channel := make(chan int)
	go doSend(channel)
	doReceive(channel)
	go doRelease()
	doSpin()
	C.in_c()
	mark()
}

func main() {
	doAll()
	syscall.Exit(0)
}
