package callstream

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

// BenchmarkCall measures client and server together, over loopback TCP.
func BenchmarkCall(b *testing.B) {
	for _, load := range []struct{ callers, bytes int }{{1, 0}, {64, 0}, {64, 256}, {1024, 0}} {
		b.Run(fmt.Sprintf("callers=%d/bytes=%d", load.callers, load.bytes), func(b *testing.B) {
			c := connect(b, startServer(b, echo).open)
			request := make([]byte, load.bytes)
			b.ReportAllocs()
			b.ResetTimer()
			var callers sync.WaitGroup
			for caller := range load.callers {
				callers.Go(func() {
					for i := caller; i < b.N; i += load.callers {
						if _, err := c.Call(b.Context(), time.Now().Add(5*time.Second), request); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			callers.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
}
