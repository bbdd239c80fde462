// Go whose stack has a method and an inlined function, in the main goroutine and in another.
package main

import "time"

type bed struct{ seeds int }

//go:noinline
func spin(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum += i ^ sum
	}
	return
}

func inlined() int { return spin(1000000) + 1 }

//go:noinline
func (b *bed) middle() {
	for end := time.Now().Add(400 * time.Millisecond); time.Now().Before(end); {
		b.seeds += inlined()
	}
}

func helper(done chan bool) {
	new(bed).middle()
	done <- true
}

func main() {
	done := make(chan bool)
	go helper(done)
	<-done
	new(bed).middle()
}
