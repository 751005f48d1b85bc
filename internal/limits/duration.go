package limits

import (
	"fmt"
	"strconv"
	"time"
)

// Duration is a time limit. As text it is a number of seconds, or has units: 500ms, 1h30m.
type Duration time.Duration

// UnmarshalText reads the duration.
func (d *Duration) UnmarshalText(text []byte) error {
	spelled := string(text)
	if _, err := strconv.ParseFloat(spelled, 64); err == nil {
		spelled += "s"
	}
	parsed, err := time.ParseDuration(spelled)
	if err != nil || parsed < 0 {
		return fmt.Errorf("invalid time %q: write seconds, or a number and a unit such as 500ms, 10m or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}
