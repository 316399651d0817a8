// Package service tests workflowd as a system service, as far as that can be
// done where systemd does not run.
package service
