package pgproxy

import (
	"bytes"
	"io"
	"time"
)

// wire is one direction of a connection. Many packets may be on it at once, so
// the delay does not limit its rate.
type wire struct {
	delay   time.Duration
	packets chan packet
}

type packet struct {
	due  time.Time
	data []byte
}

const packetSize, packetsInFlight = 64 << 10, 1024

func newWire(delay time.Duration) wire { return wire{delay, make(chan packet, packetsInFlight)} }

func (w wire) send(data []byte) {
	if len(data) > 0 {
		w.packets <- packet{time.Now().Add(w.delay), bytes.Clone(data)}
	}
}

func (w wire) close() { close(w.packets) }

// deliver writes each packet when it is due, after showing it to arriving. It
// hangs up once the wire is closed and empty.
func (w wire) deliver(to io.WriteCloser, arriving func([]byte)) {
	defer to.Close()
	alarm := newAlarm()
	defer alarm.close()
	for p := range w.packets {
		alarm.sleep(time.Until(p.due))
		arriving(p.data)
		_, _ = to.Write(p.data) // Whoever reads from a broken connection ends it.
	}
}

// readAll passes on what it reads until the connection ends. The data is valid only during the call.
func readAll(from io.Reader, got func([]byte)) {
	buffer := make([]byte, packetSize)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			got(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
