package store

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/workflowd/workflowd/job"
)

// Time is an instant, in microseconds since 1970. Zero is NULL.
type Time int64

// timeLayout has a fixed width, so that SQLite sorts times as text.
const timeLayout = "2006-01-02T15:04:05.000000Z"

// TimeOf converts t. The zero time gives zero.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMicro())
}

// Std converts t to UTC. Zero gives the zero time.
func (t Time) Std() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(t)).UTC()
}

// Add returns t+d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Sub returns t-u.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t-u) * time.Microsecond }

// Earliest returns the earlier of two times, of which zero is neither.
func Earliest(a, b Time) Time {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// Value implements [driver.Valuer].
func (t Time) Value() (driver.Value, error) {
	if t == 0 {
		return nil, nil
	}
	// RFC 3339 has a fast path that other layouts lack.
	text := t.Std().AppendFormat(make([]byte, 0, len(timeLayout)), time.RFC3339)
	text = append(text[:len(text)-1], ".000000Z"...)
	for i, micros := len(text)-2, t.Std().Nanosecond()/1000; micros > 0; i, micros = i-1, micros/10 {
		text[i] = byte('0' + micros%10)
	}
	return string(text), nil
}

// Scan implements [sql.Scanner].
func (t *Time) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		*t = 0
	case time.Time:
		*t = TimeOf(src)
	case string:
		parsed, err := time.Parse(time.RFC3339Nano, src)
		*t = TimeOf(parsed)
		return err
	default:
		return fmt.Errorf("a %T is not a time", src)
	}
	return nil
}

// Text is a string that is NULL when empty.
type Text string

// Value implements [driver.Valuer].
func (t Text) Value() (driver.Value, error) {
	if t == "" {
		return nil, nil
	}
	return string(t), nil
}

// Scan implements [sql.Scanner].
func (t *Text) Scan(src any) error {
	var s sql.NullString
	err := s.Scan(src)
	*t = Text(s.String)
	return err
}

// Ref is the id of a row of another table. Zero is NULL.
type Ref int64

// Value implements [driver.Valuer].
func (r Ref) Value() (driver.Value, error) {
	if r == 0 {
		return nil, nil
	}
	return int64(r), nil
}

// Scan implements [sql.Scanner].
func (r *Ref) Scan(src any) error {
	var n sql.NullInt64
	err := n.Scan(src)
	*r = Ref(n.Int64)
	return err
}

// JSON is JSON stored as text, exactly as given. Nil is NULL.
type JSON []byte

// Value implements [driver.Valuer].
func (j JSON) Value() (driver.Value, error) { return Text(j).Value() }

// Scan implements [sql.Scanner].
func (j *JSON) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		*j = nil
	case string:
		*j = JSON(src)
	case []byte:
		*j = bytes.Clone(src)
	default:
		return fmt.Errorf("a %T is not JSON text", src)
	}
	return nil
}

// Same reports whether two texts differ at most in spacing and the order of keys.
func (j JSON) Same(other JSON) bool {
	decode := func(text JSON) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // Both were checked, and an empty one is null.
		return value
	}
	return bytes.Equal(j, other) || reflect.DeepEqual(decode(j), decode(other))
}

// Values decodes a run's params, which were checked before they were stored.
func (j JSON) Values() job.Values {
	values := job.Values{}
	_ = json.Unmarshal(j, &values)
	return values
}
