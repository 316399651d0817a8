// Package crash kills the real binary, with a real plugin, at chosen moments.
// Package chaos does so at random ones.
package crash
