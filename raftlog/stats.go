package raftlog

import "github.com/cockroachdb/pebble/v2"

// PebbleMetrics describes an open store's database. It fails if the disk has.
func (s *Store) PebbleMetrics() (*pebble.Metrics, error) {
	var metrics *pebble.Metrics
	if err := s.Alarm.Unless(func() error {
		metrics = s.db.Metrics()
		return nil
	}); err != nil {
		return nil, err
	}
	return metrics, nil
}
